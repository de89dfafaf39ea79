// SPDX-License-Identifier: Apache-2.0
#include "tests/support/observed_rack.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "daemon/manager/doctor/doctor.h"

namespace ualink::doctor {
namespace {

// As the manager paces helios-72.
constexpr int kNodeSampleSeconds = 5;
constexpr int kSwitchSampleSeconds = 20;
constexpr int kLldpSeconds = 30;
constexpr int kLldpMemorySeconds = 120;
constexpr uint32_t kSmallFrame = 100;
constexpr uint32_t kFullFrame = 4458;
constexpr uint32_t kFullQueueBytes = 512 << 10;
// Even a sound cable.
constexpr double kStrayDamage = 1e-9;
constexpr double kStrayProbeLoss = 2e-5;
// Each second, for each member of a congested vPod: its queues overflow badly.
constexpr double kBurstChance = 0.02;
// The transport avoids a path that loses more than this, and only retries it now and again.
constexpr double kAvoidedLoss = 0.04;

AcceleratorId IdOf(int accelerator) { return AcceleratorId(static_cast<uint16_t>(accelerator)); }

}  // namespace

ObservedRack::ObservedRack(const Rack& rack, uint32_t seed)
    : random_(std::mt19937_64(seed)()),
      testbed_(rack, seed),
      cables_(devices().cables().size()),
      members_(rack.accelerators()),
      nodes_(rack.nodes),
      signals_(cables_.size(), seed),
      health_(testbed_.now()) {}

void ObservedRack::ForgetHealth() {
  health_ = HealthTable(testbed_.now());
  health_schedule_ = {};
  snapshot_.reset();
}

void ObservedRack::ResetCarried() {
  for (Cable& cable : cables_) cable.carried = false;
}

void ObservedRack::CreateVpod(const std::string& name, const std::vector<uint32_t>& members,
                              const Traffic& traffic) {
  const absl::Status status = testbed_.Change(ualink::CreateVpod{name, members});
  if (!status.ok()) throw std::logic_error(status.ToString());
  jobs_.push_back({members, traffic});
  for (uint32_t id : members) {
    members_[id].congestion = traffic.congestion * Uniform();
    members_[id].late = traffic.late;
  }
}

void ObservedRack::RestartAgent(int node) {
  CutOffAgent(node, true);
  testbed_.Drain();
  testbed_.SetNode(node, true);
}

void ObservedRack::CutOffAgent(int node, bool power) {
  testbed_.SetNode(node, power, Condition::kCutOff);
}

void ObservedRack::CyclePower(int node, int times, int period_seconds) {
  for (int time = 0; time < times; ++time) {
    const int start = second_ + time * period_seconds;
    nodes_[node].power[start] = false;
    nodes_[node].power[start + period_seconds / 2] = true;
  }
}

// Binomial for few frames, and near enough for many.
uint64_t ObservedRack::Share(uint64_t frames, double share) {
  if (share <= 0 || share >= 1) return share <= 0 ? 0 : frames;
  const double mean = static_cast<double>(frames) * share;
  if (mean < 0.01) return Uniform() < mean;
  if (frames > 200) {
    const double noise = (Uniform() + Uniform() + Uniform() - 1.5) * 2 * std::sqrt(mean);
    return std::min<uint64_t>(frames, std::max(0.0, mean + (mean > 4 ? noise : 0) + Uniform()));
  }
  if (frames == 1) return Uniform() < share;
  // The gaps between hits are geometric.
  const double scale = 1 / std::log1p(-share);
  uint64_t hits = 0;
  for (double frame = 0;; ++hits) {
    frame += 1 + std::floor(std::log1p(-Uniform()) * scale);
    if (frame > static_cast<double>(frames)) return hits;
  }
}

// Reads the devices, which the manager may know less well.
void ObservedRack::ReadDevices() {
  if (snapshot_ == testbed_.reconciler().snapshot()) return;
  snapshot_ = testbed_.reconciler().snapshot();
  window_.Track(*snapshot_, testbed_.now());
  health_.Track(*snapshot_);
  for (int accelerator = 0; accelerator < rack().accelerators(); ++accelerator) {
    const std::optional<AcceleratorConfig>& config = devices().config(accelerator);
    Member& member = members_[accelerator];
    member.cables.clear();
    for (int port = 0; port < rack().ports_per_accelerator(); ++port) {
      const size_t index = CableOf(accelerator, port);
      Cable& cable = cables_[index];
      cable.forwards = false;
      cable.plane.reset();
      if (!config || config->vpod == kNoVpod || !config->ports[port].plane) continue;
      const PlaneId plane = *config->ports[port].plane;
      member.cables.emplace_back(plane, index);
      cable.plane = plane;
      const Rack::Cable& ends = devices().cables()[index];
      const SimulatedRack::Tables& tables = devices().tables(ends.switch_index);
      const auto vlan = tables.access_vlans.find(ends.switch_port_name());
      if (vlan == tables.access_vlans.end()) continue;
      const auto entry = tables.static_macs.find({vlan->second, PortAddress(plane, config->id)});
      cable.forwards = entry != tables.static_macs.end() && entry->second == vlan->first;
    }
    std::ranges::sort(member.cables);
  }
  for (const auto& [id, view] : snapshot_->accelerators) {
    for (int port = 0; port < std::ssize(view->links); ++port) {
      const LinkView& link = view->links[port];
      cables_[CableOf(id.value(), port)].mtu =
          std::min(link.node_end.mtu ? link.node_end.mtu : kFullFrame,
                   link.switch_end.mtu ? link.switch_end.mtu : kFullFrame);
    }
  }
}

ObservedRack::Cable* ObservedRack::FindCable(AcceleratorId id, PlaneId plane, size_t likely_port) {
  Cable& likely = cables_[CableOf(id.value(), 0) + likely_port];
  if (likely.plane == plane) return &likely;
  const auto& cables = members_[id.value()].cables;
  const auto found = std::ranges::lower_bound(cables, std::pair(plane, size_t{0}));
  return found == cables.end() || found->first != plane ? nullptr : &cables_[found->second];
}

// Returns how many arrive whole.
uint64_t ObservedRack::Send(Cable& from, Cable* to, uint64_t frames, uint32_t bytes) {
  const auto cross = [&](Cable& cable, const Impairment& wire, FrameCounts& sender,
                         FrameCounts& receiver) {
    cable.carried |= frames > 0;
    sender.tx_frames += frames;
    sender.tx_bytes += frames * bytes;
    frames -= Share(frames, wire.loss);
    const double stray = bytes == kFullFrame ? kStrayDamage : 0;
    const uint64_t damaged = bytes > cable.mtu ? frames : Share(frames, wire.damage + stray);
    frames -= damaged;
    (&receiver == &cable.node && bytes > cable.mtu ? receiver.rx_dropped : receiver.rx_damaged) +=
        damaged;
    receiver.rx_frames += frames;
    receiver.rx_bytes += frames * bytes;
  };
  if (!from.carrier) return 0;
  cross(from, from.wire.to_switch, from.node, from.far);
  if (!from.forwards || !to || !to->forwards || !to->carrier) return 0;
  const uint64_t dropped = Share(frames, to->queue_drop);
  to->far.tx_dropped += dropped;
  frames -= dropped;
  frames -= Share(frames, to->wire.overflow);
  cross(*to, to->wire.to_node, to->far, to->node);
  return frames;
}

uint32_t ObservedRack::SignalledQueue(const Cable& cable) {
  return cable.wire.overflow > 0 || (cable.signals && cable.queue_drop > 0) ? kFullQueueBytes : 0;
}

void ObservedRack::TickPower() {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    if (const auto change = nodes_[node].power.extract(second_))
      testbed_.SetNode(node, change.mapped());
  }
}

void ObservedRack::TickCables() {
  for (size_t index = 0; index < cables_.size(); ++index) {
    Cable& cable = cables_[index];
    if (cable.wire.flaps && second_ >= cable.next_flap) {
      devices().SetPlugged(index, !devices().HasCarrier(index));
      cable.next_flap = second_ + 1 + static_cast<int>(Uniform() * 10);
    }
    cable.carrier = devices().HasCarrier(index);
    const bool silent = cable.wire.to_switch.loss == 1 || cable.wire.to_node.loss == 1;
    if (!silent && cable.silent_seconds > 0) devices().SetLldp(index, true);
    cable.silent_seconds = silent ? cable.silent_seconds + 1 : 0;
    const int phase = static_cast<int>(index / rack().ports_per_accelerator() % kLldpSeconds);
    if (cable.silent_seconds == kLldpMemorySeconds - phase) devices().SetLldp(index, false);
    if (cable.carrier && second_ % kLldpSeconds == phase) {
      ++cable.far.tx_frames;
      cable.far.rx_frames += cable.wire.to_switch.loss < 1;
    }
  }
}

void ObservedRack::Congest(const Job& job) {
  for (uint32_t id : job.members) {
    const Member& member = members_[id];
    const double steady = member.congestion * 2 * Uniform();
    for (const auto& [plane, cable] : member.cables) {
      cables_[cable].queue_drop = steady;
      cables_[cable].signals = job.traffic.signals;
    }
    if (member.cables.empty() || Uniform() > kBurstChance) continue;
    const bool one_port = Uniform() < 0.5;
    const size_t port = Below(member.cables.size());
    const double burst = 0.05 + 0.25 * Uniform();
    for (size_t i = 0; i < member.cables.size(); ++i) {
      if (!one_port || i == port) cables_[member.cables[i].second].queue_drop = burst;
    }
  }
}

void ObservedRack::SendTraffic(const Job& job) {
  const size_t size = job.members.size();
  const size_t shift = job.traffic.all_to_all ? 1 + Below(size - 1) : 1;
  for (size_t i = 0; i < size; ++i) {
    const auto sender = static_cast<int>(job.members[i]);
    const AcceleratorId peer = IdOf(static_cast<int>(job.members[(i + shift) % size]));
    const auto full = static_cast<uint64_t>(job.traffic.frames_per_second * (0.5 + Uniform()));
    for (const auto& [plane, index] : members_[sender].cables) {
      Cable& from = cables_[index];
      const size_t port = index - CableOf(sender, 0);
      Cable* to = FindCable(peer, plane, port);
      if (!to || devices().config(sender)->ports[port].drained) continue;
      const double loss = from.wire.to_switch.loss + from.wire.to_switch.damage +
                          to->wire.to_node.loss + to->wire.to_node.damage;
      const bool dead = !to->carrier || !to->forwards || loss >= 1 || from.wire.to_node.loss == 1 ||
                        to->wire.to_switch.loss == 1;
      const bool avoided = loss > kAvoidedLoss || std::min(from.mtu, to->mtu) < kFullFrame;
      const uint64_t frames = dead ? 4 : avoided ? full / 100 : full;
      const uint64_t arrived = Send(from, to, frames, dead ? kSmallFrame : kFullFrame);
      Send(*to, &from, arrived / 8, kSmallFrame);
      if (!dead && from.carrier)
        from.node.tx_lost += frames - arrived + Share(arrived, job.traffic.late);
    }
  }
}

void ObservedRack::Ping(AcceleratorId from, PathProbe& path, uint32_t count) {
  Cable& near = cables_[CableOf(from.value(), path.port)];
  if (!near.carrier || !near.plane) return;
  Cable* far = FindCable(path.peer, *near.plane, path.port);
  const uint64_t arrived = Send(near, far, count, kSmallFrame);
  const uint64_t back = arrived > 0 ? Send(*far, &near, arrived, kSmallFrame) : 0;
  path.sent = count;
  path.answered =
      static_cast<uint32_t>(back - Share(back, kStrayProbeLoss + members_[from.value()].late));
  if (path.answered == 0) return;
  path.queue_out = SignalledQueue(*far);
  path.queue_back = SignalledQueue(near);
}

// The stall begins anywhere in the ping, and holds up every later probe from or to the node.
void ObservedRack::Stall(int node, int from, std::vector<PathProbe>& paths, Duration timeout) {
  const std::chrono::microseconds length(static_cast<int64_t>(50e3 * std::pow(200, Uniform())));
  const double start = Uniform();
  const int per_node = rack().accelerators_per_node;
  for (size_t index = 0; index < paths.size(); ++index) {
    PathProbe& path = paths[index];
    if (from / per_node != node && path.peer.value() / per_node != node) continue;
    // Each path gets a probe in turn.
    const double turn = 1.0 * index / paths.size();
    const auto in_time = static_cast<uint32_t>(std::ceil(std::max(0.0, start * path.sent - turn)));
    if (length > timeout) {
      path.answered = std::min(path.answered, in_time);
    } else if (in_time == 0 && path.answered > 0) {
      path.round_trip_us = static_cast<uint32_t>(length.count());
    }
  }
}

void ObservedRack::Probe(int accelerator) {
  const std::optional<AcceleratorConfig>& config = devices().config(accelerator);
  if (!config || !snapshot_->accelerators.at(IdOf(accelerator))->reported) return;
  const Prober prober = [&](std::vector<PathProbe>& paths, uint32_t count, Duration timeout) {
    for (PathProbe& path : paths) Ping(IdOf(accelerator), path, count);
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      if (nodes_[node].stalls > 0 && Uniform() < nodes_[node].stalls)
        Stall(node, accelerator, paths, timeout);
    }
  };
  window_.AddProbes(config->id, members_[accelerator].schedule.RunRound(*config, prober),
                    testbed_.now());
}

// Each device has a phase of its own, so the two ends of a link are read at different times.
void ObservedRack::Sample() {
  const auto due = [&](int interval, int device) { return (second_ + 7 * device) % interval == 0; };
  std::vector<char> switch_due(rack().switches());
  for (int index = 0; index < rack().switches(); ++index)
    switch_due[index] = due(kSwitchSampleSeconds, index);
  for (const auto& [id, view] : snapshot_->accelerators) {
    const bool node_due = view->reported && due(kNodeSampleSeconds, view->node.value());
    for (int port = 0; port < std::ssize(view->links); ++port) {
      const size_t index = CableOf(id.value(), port);
      const Cable& cable = cables_[index];
      if (node_due) window_.AddCounters(id, port, LinkSide::kNode, cable.node, testbed_.now());
      if (switch_due[devices().cables()[index].switch_index] &&
          view->links[port].switch_end.reported) {
        window_.AddCounters(id, port, LinkSide::kSwitch, cable.far, testbed_.now());
      }
    }
  }
}

void ObservedRack::SampleHealth() {
  if (health_schedule_.TakeIfDue(testbed_.now()))
    signals_.Read(*snapshot_, testbed_.now(), health_);
}

void ObservedRack::SkipTime(Duration time) {
  for (const Time end = testbed_.now() + time; testbed_.now() < end;) {
    testbed_.RunFor(std::min(end - testbed_.now(), HealthSchedule::kInterval));
    ReadDevices();
    SampleHealth();
  }
}

void ObservedRack::Run(int seconds) {
  for (const int end = second_ + seconds; second_ < end; ++second_) {
    TickPower();
    TickCables();
    testbed_.RunFor(std::chrono::seconds(1));
    ReadDevices();
    for (const Job& job : jobs_) {
      if (job.traffic.congestion > 0) Congest(job);
      if (job.traffic.frames_per_second > 0 && job.members.size() > 1) SendTraffic(job);
      for (uint32_t id : job.members) Probe(static_cast<int>(id));
    }
    Sample();
    SampleHealth();
  }
}

Diagnosis ObservedRack::Diagnose() {
  return doctor::Diagnose(GatherReports(testbed_.snapshot(), window_, health_, testbed_.now()));
}

}  // namespace ualink::doctor
