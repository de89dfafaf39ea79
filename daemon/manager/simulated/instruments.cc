// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/simulated/instruments.h"

namespace ualink {
namespace {

// The mean of a real probe and its answer.
constexpr uint64_t kFrameBytes = 72;

size_t CableOf(const SimulatedRack& rack, AcceleratorId id, size_t port) {
  return id.value() * static_cast<size_t>(rack.rack().ports_per_accelerator()) + port;
}

const AcceleratorConfig* ConfigOf(const SimulatedRack& rack, AcceleratorId id) {
  if (id.value() >= rack.rack().accelerators() || !rack.config(id.value())) return nullptr;
  return &*rack.config(id.value());
}

// The cable on which the peer takes in a frame from that port, if it gets there and is admitted.
std::optional<size_t> Arrival(const SimulatedRack& rack, const AcceleratorConfig& from, size_t port,
                              AcceleratorId to) {
  const size_t cable = CableOf(rack, from.id, port);
  const Rack::Cable& near = rack.cables()[cable];
  const SimulatedRack::Tables& tables = rack.tables(near.switch_index);
  const PlaneId plane = *from.ports[port].plane;
  const auto vlan = tables.access_vlans.find(near.switch_port_name());
  if (vlan == tables.access_vlans.end()) return std::nullopt;
  const auto source = tables.static_macs.find({vlan->second, PortAddress(plane, from.id)});
  const auto exit = tables.static_macs.find({vlan->second, PortAddress(plane, to)});
  if (source == tables.static_macs.end() || source->second != vlan->first ||
      exit == tables.static_macs.end()) {
    return std::nullopt;
  }
  const size_t far = rack.CableAt(near.switch_index, exit->second);
  const auto far_port = static_cast<size_t>(rack.cables()[far].port);
  const AcceleratorConfig* target = ConfigOf(rack, to);
  const bool admitted = target && far == CableOf(rack, to, far_port) && rack.HasCarrier(far) &&
                        target->vpod == from.vpod && target->members[from.id.value()] &&
                        far_port < target->ports.size() && target->ports[far_port].plane == plane;
  return admitted ? std::optional(far) : std::nullopt;
}

bool CanSend(const SimulatedRack& rack, const AcceleratorConfig& from, size_t port,
             AcceleratorId to) {
  return port < from.ports.size() && from.ports[port].plane && from.members[to.value()] &&
         rack.HasCarrier(CableOf(rack, from.id, port));
}

bool SameNode(const SimulatedRack& rack, AcceleratorId a, AcceleratorId b) {
  return a.value() / rack.rack().accelerators_per_node ==
         b.value() / rack.rack().accelerators_per_node;
}

bool CarriesTraffic(const SimulatedRack& rack, AcceleratorId from, AcceleratorId to) {
  const AcceleratorConfig* config = ConfigOf(rack, from);
  if (!config || !ConfigOf(rack, to) || !config->members[to.value()]) return false;
  if (SameNode(rack, from, to)) return ConfigOf(rack, to)->vpod == config->vpod;
  for (size_t port = 0; port < config->ports.size(); ++port) {
    if (CanSend(rack, *config, port, to) && !config->ports[port].drained &&
        !std::ranges::count(config->exceptions, PathException{to, *config->ports[port].plane}) &&
        Arrival(rack, *config, port, to)) {
      return true;
    }
  }
  return false;
}

AcceleratorId IdOf(uint32_t number) { return AcceleratorId(static_cast<uint16_t>(number)); }

// Every member exchanges data with every other.
absl::Status CheckAllPairs(const SimulatedRack& rack, const VpodView& vpod,
                           const tpb::RunAllReduce& request) {
  for (const AcceleratorId from : vpod.accelerators) {
    if (!request.next_handles().contains(from.value())) continue;
    for (const AcceleratorId to : vpod.accelerators) {
      if (to == from || CarriesTraffic(rack, from, to)) continue;
      return absl::UnavailableError(
          fmt::format("accelerator {} has no path to accelerator {}", from, to));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void SimulatedInstruments::Probe(const SimulatedRack& rack, AcceleratorId from, PathProbe& path,
                                 uint32_t count) {
  const AcceleratorConfig* config = ConfigOf(rack, from);
  if (!config || !CanSend(rack, *config, path.port, path.peer)) return;
  cables_.resize(rack.cables().size());
  CableFrames& near = cables_[CableOf(rack, from, path.port)];
  path.sent = count;
  near.sent += count;
  const std::optional<size_t> far = Arrival(rack, *config, path.port, path.peer);
  if (!far) return;
  path.answered = count;
  near.received += count;
  cables_[*far].received += count;
  cables_[*far].sent += count;
}

absl::StatusOr<tpb::TaskResult> SimulatedInstruments::RunTask(NodeSlot node, tpb::Task task,
                                                              const WaitLimit& /*limit*/) {
  const auto snapshot = hub_.snapshot();
  const auto view = snapshot->nodes.find(node);
  if (view == snapshot->nodes.end() || !view->second->answers) {
    return absl::UnavailableError("its agent does not answer");
  }
  tpb::TaskResult result;
  absl::Status status;
  devices_([&](const SimulatedRack& rack) {
    for (const tpb::AcceleratorPaths& requested : task.probe().accelerators()) {
      tpb::AcceleratorPaths& probed = *result.add_probed() = requested;
      for (tpb::ProbedPath& path : *probed.mutable_paths()) {
        PathProbe probe = Decode(path).value();
        Probe(rack, IdOf(requested.accelerator_id()), probe, task.probe().count());
        Encode(probe, path);
      }
    }
    for (const uint32_t member : task.join_all_reduce().members()) {
      if (std::ranges::count(view->second->accelerators, IdOf(member))) {
        (*result.mutable_handles())[member] = fmt::to_string(member);
      }
    }
    if (!task.has_run_all_reduce()) return;
    for (const auto& [name, vpod] : snapshot->vpods) {
      if (vpod->id.value() != task.vpod_id()) continue;
      status = CheckAllPairs(rack, *vpod, task.run_all_reduce());
    }
  });
  if (!status.ok()) return status;
  return result;
}

FrameCounts SimulatedInstruments::CountsAt(size_t cable, LinkSide side) const {
  auto [sent, received] = cable < cables_.size() ? cables_[cable] : CableFrames();
  if (side == LinkSide::kSwitch) std::swap(sent, received);
  return {sent, sent * kFrameBytes, received, received * kFrameBytes};
}

void SimulatedInstruments::SampleAccelerator(const AcceleratorView& view,
                                             const Snapshot& snapshot) {
  AcceleratorSamples samples = {.guid = view.guid, .counted = true};
  std::map<SwitchPosition, std::vector<SwitchPortSample>> far_ends;
  devices_([&](const SimulatedRack& rack) {
    const AcceleratorConfig* config = ConfigOf(rack, view.id);
    if (config && view.reported && config->vpod != kNoVpod) {
      samples.vpod = config->vpod;
      samples.probes = schedules_[view.id].RunRound(
          *config, [&](std::vector<PathProbe>& paths, uint32_t count, Duration) {
            for (PathProbe& path : paths) Probe(rack, view.id, path, count);
          });
    }
    for (size_t port = 0; port < view.links.size(); ++port) {
      const size_t cable = CableOf(rack, view.id, port);
      const LinkView& link = view.links[port];
      samples.ports.push_back({port, CountsAt(cable, LinkSide::kNode)});
      if (!link.far_switch) continue;
      far_ends[*link.far_switch].push_back(
          {view.id, port, link.switch_port, CountsAt(cable, LinkSide::kSwitch)});
    }
  });
  if (view.reported) hub_.AddNodeSamples(view.node, samples);
  for (const auto& [position, ends] : far_ends) {
    const auto device = snapshot.switches.find(position);
    if (device != snapshot.switches.end() && device->second->answers) {
      hub_.AddSwitchSamples(position, ends);
    }
  }
}

void SimulatedInstruments::Tick() {
  // Ticks are a second apart, give or take.
  if (hub_.now() + Duration(500) < sampled_at_ + hub_.pacing().node_interval) return;
  sampled_at_ = hub_.now();
  const auto snapshot = hub_.snapshot();
  for (const auto& [id, view] : snapshot->accelerators) SampleAccelerator(*view, *snapshot);
}

}  // namespace ualink
