// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/link_window.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/domain/counter_fields.h"

namespace ualink {
namespace {

void Add(ProbeCount& sum, ProbeCount more) {
  sum = {SaturatingAdd(sum.sent, more.sent), SaturatingAdd(sum.lost, more.lost)};
}

void Add(QueueSignals& sum, QueueSignals more) {
  sum = {SaturatingAdd(sum.congested_probes, more.congested_probes),
         std::max(sum.deepest_bytes, more.deepest_bytes)};
}

// The driver gives only the deepest queue that a path's probes met, so that stands for all of them.
QueueSignals SignalsOf(const PathProbe& probe, uint32_t bytes) {
  return {bytes >= kCongestedQueueBytes ? probe.answered : 0, bytes};
}

// So many probes on one path measure its loss. Fewer only tell whether it is silent.
constexpr uint32_t kProbesOfMeasurement = 64;

uint8_t Narrow(uint32_t count) {
  return static_cast<uint8_t>(std::min<uint32_t>(count, UINT8_MAX));
}

// When the list is full, the peer that lost least makes room.
void AddPeer(std::vector<PeerProbes>& peers, const PeerProbes& more) {
  if (const auto old = std::ranges::find(peers, more.peer, &PeerProbes::peer); old != peers.end()) {
    Add(old->count, more.count);
    old->measurements = Narrow(old->measurements + more.measurements);
    old->least_lost = std::min(old->least_lost, more.least_lost);
    old->most_lost = std::max(old->most_lost, more.most_lost);
  } else if (peers.size() < kMaxPeersOfLink) {
    peers.push_back(more);
  } else {
    const auto least =
        std::ranges::min_element(peers, {}, [](const PeerProbes& p) { return p.count.lost; });
    if (least->count.lost <= more.count.lost) *least = more;
  }
}

std::optional<FrameCounts> Growth(const FrameCounts& before, const FrameCounts& after) {
  FrameCounts growth;
  for (const auto field : kCounterFields) {
    if (after.*field < before.*field) return std::nullopt;
    growth.*field = after.*field - before.*field;
  }
  return growth;
}

FrameRates RatesOf(const FrameCounts& growth, std::chrono::duration<float> elapsed) {
  const auto rate = [&](uint64_t count) { return static_cast<float>(count) / elapsed.count(); };
  return {rate(growth.tx_frames), rate(growth.tx_bytes), rate(growth.rx_frames),
          rate(growth.rx_bytes),  rate(growth.errors()), elapsed.count()};
}

bool SameFarEnd(const LinkView& a, const LinkView& b) {
  return a.far_switch == b.far_switch && a.switch_port == b.switch_port;
}

// A device that stops answering has not changed its link.
bool SameCarrier(const EndView& a, const EndView& b) {
  return !a.reported || !b.reported || a.carrier == b.carrier;
}

}  // namespace

FrameCounts LinkWindow::LinkCounts::Get(LinkSide side) const {
  if (side == LinkSide::kNode) return node_;
  FrameCounts counts;
  for (size_t i = 0; i < switch_.size(); ++i) counts.*kSwitchCounterFields[i] = switch_[i];
  return counts;
}

void LinkWindow::LinkCounts::Set(LinkSide side, const FrameCounts& counts) {
  if (side == LinkSide::kNode) {
    node_ = counts;
    return;
  }
  for (size_t i = 0; i < switch_.size(); ++i) switch_[i] = counts.*kSwitchCounterFields[i];
}

void LinkWindow::SetWindow(Duration window) { half_ = std::max(window, kShortestWindow) / 2; }

void LinkWindow::Restart(Link& link, AcceleratorId id, std::optional<PlaneId> plane,
                         Restarts& restarts) {
  if (plane) {
    restarts.links.emplace(id, *plane);
    if (link.halves[0].from.lost > 0 || link.halves[1].from.lost > 0)
      restarts.lossy_planes.insert(*plane);
  }
  link = {.ends = link.ends, .totals = link.totals};
}

void LinkWindow::UpdateView(Accelerator& accelerator, std::shared_ptr<const AcceleratorView> view,
                            Restarts& restarts) {
  const auto old = std::exchange(accelerator.view, view);
  accelerator.links.resize(view->links.size());
  accelerator.planes.clear();
  for (const LinkView& link : view->links) {
    const bool carries = view->state == AcceleratorState::kActive && link.usable;
    accelerator.planes.push_back(carries ? link.plane : std::nullopt);
  }
  for (size_t port = 0; old && port < std::min(old->links.size(), view->links.size()); ++port) {
    const LinkView& was = old->links[port];
    const LinkView& is = view->links[port];
    Link& link = accelerator.links[port];
    const bool replaced = old->guid != view->guid;
    if (replaced) link.ends[static_cast<size_t>(LinkSide::kNode)] = {};
    if (!SameFarEnd(was, is)) link.ends[static_cast<size_t>(LinkSide::kSwitch)] = {};
    if (replaced || old->vpod != view->vpod || was.plane != is.plane || !SameFarEnd(was, is) ||
        (is.usable && !was.usable) || !SameCarrier(was.node_end, is.node_end) ||
        !SameCarrier(was.switch_end, is.switch_end)) {
      Restart(link, view->id, old->vpod.empty() ? std::nullopt : was.plane, restarts);
    }
  }
}

float LinkWindow::Faded(const Flaps& flaps, Time now) const {
  return flaps.count * std::exp(std::chrono::duration<float>(flaps.last - now) / flap_window_);
}

void LinkWindow::CountFlaps(const AcceleratorView& before, const AcceleratorView& view, Time now) {
  for (size_t port = 0; port < std::min(before.links.size(), view.links.size()); ++port) {
    const uint32_t was = before.links[port].carrier_losses, is = view.links[port].carrier_losses;
    if (is <= was) continue;
    Flaps& flaps = flaps_[PartId::Link(view.id, port)];
    flaps = {Faded(flaps, now) + static_cast<float>(is - was), now};
  }
}

void LinkWindow::Track(const Snapshot& snapshot, Time now) {
  flap_window_ = std::max(snapshot.flap_window, Duration(1));
  std::erase_if(flaps_,
                [&](const auto& link) { return link.second.last + 5 * flap_window_ < now; });
  for (Accelerator& accelerator : accelerators_) {
    if (accelerator.view && !snapshot.accelerators.contains(accelerator.view->id)) accelerator = {};
  }
  Restarts restarts;
  for (const auto& [id, view] : snapshot.accelerators) {
    Accelerator& accelerator = accelerators_.at(id.value());
    if (accelerator.view == view) continue;
    if (accelerator.view) CountFlaps(*accelerator.view, *view, now);
    UpdateView(accelerator, view, restarts);
  }
  ForgetLosses(restarts);
}

void LinkWindow::ForgetLosses(const Restarts& restarts) {
  if (restarts.links.empty()) return;
  for (Accelerator& accelerator : accelerators_) {
    for (size_t port = 0; port < accelerator.links.size(); ++port) {
      const std::optional<PlaneId> plane = accelerator.view->links[port].plane;
      if (!plane) continue;
      Link& link = accelerator.links[port];
      for (Half& half : link.halves) {
        // Which link sent those is not kept.
        if (half.to.lost > 0 && restarts.lossy_planes.contains(*plane)) half.to = {};
        std::erase_if(half.peers, [&](const PeerProbes& far) {
          if (!restarts.links.contains({far.peer, *plane})) return false;
          half.from = {half.from.sent - far.count.sent, half.from.lost - far.count.lost};
          link.unanswered -= std::min(link.unanswered, far.count.lost);
          link.unanswered_rounds = std::min(link.unanswered_rounds, link.unanswered);
          return true;
        });
      }
    }
  }
}

LinkWindow::Half& LinkWindow::CurrentHalf(Link& link, int64_t number) {
  if (number != link.half_number) {
    link.halves[1] = number == link.half_number + 1 ? std::move(link.halves[0]) : Half();
    link.halves[0] = {};
    link.half_number = number;
  }
  return link.halves[0];
}

bool LinkWindow::Has(AcceleratorId id, size_t port) const {
  return id.value() < accelerators_.size() && port < accelerators_[id.value()].links.size();
}

FrameCounts LinkWindow::AddCounters(AcceleratorId id, size_t port, LinkSide side,
                                    const FrameCounts& total, Time now) {
  if (!Has(id, port)) return {};
  Link& link = At(PartId::Link(id, port));
  End& end = link.ends[static_cast<size_t>(side)];
  const End before = std::exchange(end, {.sampled_at = now});
  const auto growth = before.sampled_at ? Growth(link.totals.Get(side), total) : std::nullopt;
  link.totals.Set(side, total);
  if (!growth) return {};
  const Duration elapsed = now - *before.sampled_at;
  const bool later = elapsed > Duration(0);
  end.rates = later ? RatesOf(*growth, elapsed) : before.rates;
  end.earlier_rates = later ? before.rates.value_or(FrameRates()) : before.earlier_rates;
  // Growth over a gap longer than the window cannot be called recent.
  if (elapsed > window()) return *growth;
  LinkCounts& recent = CurrentHalf(link, HalfNumber(now)).counts;
  recent.Set(side, recent.Get(side) += *growth);
  if (growth->rx_damaged > 0) {
    uint64_t& damaged = errors_[PartId::Link(id, port)].damaged;
    damaged = SaturatingAdd(damaged, growth->rx_damaged);
  }
  return *growth;
}

void LinkWindow::RepeatNodeCounters(AcceleratorId id, Time now) {
  if (!Has(id, 0)) return;
  for (Link& link : accelerators_[id.value()].links) {
    End& end = link.ends[static_cast<size_t>(LinkSide::kNode)];
    if (end.sampled_at && *end.sampled_at < now) end = {now, FrameRates()};
  }
}

std::optional<LinkWindow::Path> LinkWindow::FindPath(AcceleratorId from,
                                                     const PathProbe& probe) const {
  if (!Has(from, probe.port) || !Has(probe.peer, 0) || probe.peer == from || probe.sent == 0 ||
      probe.answered > probe.sent) {
    return std::nullopt;
  }
  const Accelerator& near = accelerators_[from.value()];
  const Accelerator& far = accelerators_[probe.peer.value()];
  const std::optional<PlaneId> plane = near.planes[probe.port];
  if (!plane || near.view->vpod != far.view->vpod) return std::nullopt;
  // Accelerators are mostly cabled alike.
  size_t port = probe.port;
  if (port >= far.planes.size() || far.planes[port] != plane) {
    port = static_cast<size_t>(std::ranges::find(far.planes, plane) - far.planes.begin());
    if (port == far.planes.size()) return std::nullopt;
  }
  return Path{PartId::Link(from, probe.port),
              PartId::Link(probe.peer, port),
              {probe.sent, probe.sent - probe.answered}};
}

void LinkWindow::CountLosses(const std::vector<Path>& paths) {
  const auto share_lost = [&](PartId link) {
    ProbeCount sum;
    for (const Half& half : At(link).halves) {
      for (const ProbeCount count : {half.from, half.to}) Add(sum, count);
    }
    return 1.0 * sum.lost / sum.sent;
  };
  for (const auto& [from, to, count] : paths) {
    PeerProbes path{.peer = AcceleratorId(to.major), .count = count};
    const auto has_lost = [&](const Half& half) {
      return std::ranges::any_of(half.peers, [&](const PeerProbes& listed) {
        return listed.peer == path.peer && listed.count.lost > 0;
      });
    };
    if (count.lost == 0 && std::ranges::none_of(At(from).halves, has_lost)) continue;
    if (count.sent >= kProbesOfMeasurement) {
      path.measurements = 1;
      path.least_lost = path.most_lost = Narrow(count.lost);
    }
    AddPeer(At(from).halves[0].peers, path);
    if (count.lost == 0) continue;
    if (share_lost(from) >= share_lost(to)) errors_[from].lost_probes += count.lost;
    if (share_lost(to) >= share_lost(from)) errors_[to].lost_probes += count.lost;
  }
}

// A link that reached some peers and not others never looks silent.
void LinkWindow::CountSilence(const std::vector<Path>& paths) {
  std::map<PartId, uint32_t> unanswered;
  for (const Path& path : paths) {
    if (path.count.lost < path.count.sent) continue;
    unanswered[path.from] = SaturatingAdd(unanswered[path.from], path.count.lost);
  }
  Restarts restarts;
  for (const Path& path : paths) {
    if (path.count.lost == path.count.sent) continue;
    unanswered.erase(path.from);
    for (const PartId end : {path.from, path.to}) {
      Link& link = At(end);
      if (link.unanswered >= kProbesUntilSilent) {
        Restart(link, AcceleratorId(end.major), accelerators_[end.major].planes[end.minor],
                restarts);
      }
      link.unanswered = link.unanswered_rounds = 0;
    }
  }
  for (const auto& [from, count] : unanswered) {
    At(from).unanswered = SaturatingAdd(At(from).unanswered, count);
    ++At(from).unanswered_rounds;
  }
  ForgetLosses(restarts);
}

ProbeCount LinkWindow::AddProbes(AcceleratorId from, std::span<const PathProbe> probes, Time now) {
  const int64_t number = HalfNumber(now);
  ProbeCount counted;
  std::vector<Path> paths;
  paths.reserve(probes.size());
  for (const PathProbe& probe : probes) {
    const std::optional<Path> path = FindPath(from, probe);
    if (!path) continue;
    Add(counted, path->count);
    Half& near = CurrentHalf(At(path->from), number);
    Half& far = CurrentHalf(At(path->to), number);
    Add(near.from, path->count);
    Add(far.to, path->count);
    Add(near.queue, SignalsOf(probe, probe.queue_back));
    Add(far.queue, SignalsOf(probe, probe.queue_out));
    paths.push_back(*path);
  }
  CountLosses(paths);
  CountSilence(paths);
  return counted;
}

LinkMeasurement LinkWindow::Read(AcceleratorId id, size_t port, Time now) const {
  if (!Has(id, port)) return {};
  const Link& link = accelerators_[id.value()].links[port];
  const auto measure = [&](LinkSide side) {
    const End& end = link.ends[static_cast<size_t>(side)];
    return EndMeasurement{.sampled_at = end.sampled_at,
                          .total = end.sampled_at ? link.totals.Get(side) : FrameCounts(),
                          .rates = end.rates,
                          .earlier_rates = end.earlier_rates};
  };
  LinkMeasurement result = {.node_end = measure(LinkSide::kNode),
                            .switch_end = measure(LinkSide::kSwitch)};
  const int64_t age = HalfNumber(now) - link.half_number;
  for (int64_t index = age < 0 ? -1 : 1 - age; index >= 0; --index) {
    const Half& half = link.halves[static_cast<size_t>(index)];
    result.node_end.recent += half.counts.Get(LinkSide::kNode);
    result.switch_end.recent += half.counts.Get(LinkSide::kSwitch);
    Add(result.probes_from, half.from);
    Add(result.probes_to, half.to);
    Add(result.queue, half.queue);
    for (const PeerProbes& peer : half.peers) AddPeer(result.peers, peer);
  }
  std::erase_if(result.peers, [](const PeerProbes& peer) { return peer.count.lost == 0; });
  if (const auto flaps = flaps_.find(PartId::Link(id, port)); flaps != flaps_.end())
    result.flaps = Faded(flaps->second, now);
  if (result.probes_from.sent > 0) {
    result.unanswered = link.unanswered;
    result.unanswered_rounds = link.unanswered_rounds;
  }
  return result;
}

}  // namespace ualink
