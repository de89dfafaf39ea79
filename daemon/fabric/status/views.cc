// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/status/views.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/discovery/hold_down.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/plan/members.h"
#include "daemon/fabric/plan/tenancy.h"
#include "daemon/fabric/recovery/takeover.h"
#include "daemon/fabric/status/link_details.h"
#include "daemon/fabric/sync/desired.h"
#include "daemon/fabric/sync/progress.h"

namespace ualink {
namespace {

AcceleratorState StateOf(const Model& model, const Accelerator& accelerator) {
  if (accelerator.leaving) {
    return accelerator.quarantined() ? AcceleratorState::kQuarantined : AcceleratorState::kLeaving;
  }
  if (!accelerator.vpod) return AcceleratorState::kFree;
  const Vpod& vpod = *accelerator.vpod;
  const bool lost_it = !model.settings.observe_only && accelerator.reported &&
                       !HasAllMembers(model, accelerator, vpod);
  return vpod.record->phase == VpodPhase::kConfirmed && !lost_it ? AcceleratorState::kActive
                                                                 : AcceleratorState::kJoining;
}

std::string ExplainUnconfirmed(const Accelerator& accelerator) {
  if (!accelerator.vpod || accelerator.write.in_sync() || accelerator.dead()) return "";
  return ExplainWait(accelerator);
}

// The switch that an unverified link seems to lead to. An unreachable node cannot say, but if its
// cables were swapped with each other, the switch that now hears the port can.
std::string HeardSwitch(const Model& model, const Port& port) {
  if (port.state == LinkState::kUnverified) {
    if (const Neighbor* heard = LikeliestNeighbor(model, port)) return heard->system_name;
  }
  if (port.far || !port.record->moved_from || port.accelerator->reported) return "";
  const Node& node = *port.accelerator->node;
  for (const auto& [index, accelerator] : node.accelerators) {
    for (const Port& other : accelerator->ports) {
      const auto device = other.record->moved_from
                              ? model.switches.find(other.record->moved_from->position)
                              : model.switches.end();
      if (device == model.switches.end()) continue;
      const auto end = device->second.ports.find(other.record->moved_from->port);
      if (end == device->second.ports.end()) continue;
      if (FindNeighbor(end->second, port)) return device->second.record->name;
    }
  }
  return "";
}

template <typename End>
EndView EndOf(const End& end, bool reported) {
  return {reported, end.seen.carrier, HearsFarSide(end), end.seen.speed_mbps, end.seen.mtu};
}

LinkView ViewOf(const Model& model, const Port& port) {
  return {
      .station = port.record->station,
      .node_port = port.record->name,
      .far_switch = port.place().far_switch,
      .switch_port = port.far ? port.far->seen.name : "",
      .state = port.state,
      .detail = ExplainLink(model, port),
      .node_end = EndOf(port, port.accelerator->reported),
      .switch_end = port.far ? EndOf(*port.far, port.far->owner->connected()) : EndView{},
      .plane = port.record->plane,
      .unheard_since = port.unheard_since,
      .heard_switch = HeardSwitch(model, port),
      .usable = port.record->plane &&
                std::ranges::binary_search(port.accelerator->usable_planes, *port.record->plane),
      .drained = port.drained,
      .held_down_until = port.record->hold.active && !model.settings.observe_only
                             ? std::optional(port.record->hold.until)
                             : std::nullopt,
      .hold_downs = RecentHoldDowns(model, port),
      .moved_from = port.record->moved_from,
      .source = port.record->source,
  };
}

AcceleratorView ViewOf(const Model& model, const Accelerator& accelerator) {
  AcceleratorView view{
      .id = accelerator.id,
      .guid = accelerator.record->guid,
      .node = accelerator.node->slot,
      .index = accelerator.index,
      .state = StateOf(model, accelerator),
      .available =
          IsAvailable(model, accelerator) && WhyReserved(model, *accelerator.node, "").empty(),
      .memory_bytes = accelerator.record->memory_bytes,
      .open_windows = accelerator.open_windows,
      .reported = accelerator.reported,
      .drained = accelerator.drained,
      .unconfirmed = ExplainUnconfirmed(accelerator),
  };
  const Vpod* vpod = accelerator.vpod ? accelerator.vpod : accelerator.leaving;
  if (vpod && vpod->record->phase != VpodPhase::kRetired) view.vpod = vpod->record->name;
  view.links.reserve(accelerator.ports.size());
  for (const Port& port : accelerator.ports) {
    view.link_count.Add(port.state);
    view.unchecked_links += port.record->source == LinkSource::kPlan;
    view.held_down_links +=
        view.links.emplace_back(ViewOf(model, port)).held_down_until.has_value();
  }
  return view;
}

NodeView ViewOf(const Model& model, const Snapshot& snapshot, const Node& node) {
  NodeView view;
  view.name = node.record->name;
  view.slot = node.slot;
  view.answers = node.contact == Contact::kConnected;
  view.versions = node.versions;
  view.capabilities = node.capabilities;
  view.shut_down = node.record->shut_down;
  view.warnings = WarnOfLinks(model, node);
  view.tenant = node.record->tenant;
  view.drained = model.drains.contains(PartId::Of(node.slot));
  for (const auto& [index, accelerator] : node.accelerators) {
    view.accelerators.push_back(accelerator->id);
    view.link_count += snapshot.accelerators.at(accelerator->id)->link_count;
    if (accelerator->reported && !accelerator->warning.empty()) {
      view.warnings.push_back(
          fmt::format("accelerator {} {}", accelerator->id, Printable(accelerator->warning)));
    }
    if (model.gate.matches_rack() && HoldsForeignVpod(model, *accelerator)) {
      view.warnings.push_back(
          fmt::format("accelerator {} holds {}, and is left alone; see `ualctl adopt --dry-run`",
                      accelerator->id, DescribeForeignVpod(*accelerator->applied)));
    }
    const std::string pending = accelerator->reported ? ExplainPending(*accelerator) : "";
    if (view.detail.empty() && !pending.empty()) {
      view.detail = fmt::format("accelerator {} {}", accelerator->id, pending);
    }
  }
  std::ranges::sort(view.accelerators);
  if (node.contact != Contact::kConnected) view.detail = node.WhyDisconnected();
  view.state = view.detail.empty() ? DeviceState::kReady : DeviceState::kPending;
  if (node.contact == Contact::kLost) {
    view.state = DeviceState::kUnreachable;
    view.last_contact = node.last_contact;
  }
  return view;
}

SwitchView ViewOf(const Model& model, const Switch& device) {
  SwitchView view;
  view.name = device.record->name;
  view.position = device.position;
  view.answers = device.connected();
  view.address = device.record->address;
  view.dialect = device.dialect;
  view.warnings = device.warnings;
  for (const auto& [id, vpod] : model.vpods) {
    if (device.record->foreign_vlans.empty()) break;
    if (vpod.record->members.empty() || !device.record->foreign_vlans.contains(vpod.record->vlan))
      continue;
    view.warnings.push_back(
        fmt::format("has a VLAN {} of its own, or on an uplink, so it does not carry vpod {}",
                    vpod.record->vlan, vpod.record->name));
  }
  for (const auto& [name, port] : device.ports) {
    if (port.vlan == kSeveralVlans && port.seen.trunk_vlans.empty() &&
        !InOurVlan(model.settings, port)) {
      view.warnings.push_back(
          fmt::format("has a trunk on {}, which must not list the vpods' VLANs", Printable(name)));
    }
  }
  view.versions = device.versions;
  view.link_count = device.link_count;
  view.drained = model.drains.contains(PartId::Of(device.position)) ||
                 model.drains.contains(PartId::Tray(device.position.tray));
  if (device.contact == Contact::kLost) {
    view.state = DeviceState::kUnreachable;
    view.last_contact = device.last_contact;
    view.detail = device.link_count.health() == Health::kDown
                      ? "does not answer, and its links are down; check its power"
                      : device.why_lost;
  } else if (device.contact == Contact::kAwaited) {
    view.detail = "is being dialled";
  } else if (device.write.failing()) {
    view.detail = device.write.last_error();
  } else if (!device.write.in_sync()) {
    view.detail = "has not confirmed its tables";
  } else {
    view.state = DeviceState::kReady;
  }
  return view;
}

// Replaces the views of the touched parts, and drops those of parts that are gone.
template <typename Key, typename Part, typename View, typename MakeView>
void Refresh(const std::set<Key>& touched, const std::map<Key, Part>& parts,
             ViewMap<Key, View>& views, MakeView make_view) {
  for (const Key& key : touched) {
    if (const auto part = parts.find(key); part != parts.end()) {
      views[key] = std::make_shared<const View>(make_view(part->second));
    } else {
      views.erase(key);
    }
  }
}

void RefreshVpods(const Model& model, Snapshot& snapshot) {
  for (const std::string& name : model.touched().gone_vpods) snapshot.vpods.erase(name);
  for (VpodId id : model.touched().vpods) {
    const auto vpod = model.vpods.find(id);
    if (vpod == model.vpods.end() || vpod->second.record->phase == VpodPhase::kRetired) continue;
    snapshot.vpods[vpod->second.record->name] = vpod->second.view;
  }
}

template <typename Key, typename View>
bool ConditionsDiffer(const std::set<Key>& touched, const ViewMap<Key, View>& before,
                      const ViewMap<Key, View>& after) {
  return std::ranges::any_of(touched, [&](const Key& key) {
    if (!before.contains(key) || !after.contains(key)) return true;
    const DeviceView& a = *before.at(key);
    const DeviceView& b = *after.at(key);
    return a.state != b.state || a.detail != b.detail || a.name != b.name;
  });
}

void ListConditions(const Model& model, Snapshot& snapshot) {
  snapshot.pending.clear();
  snapshot.unreachable.clear();
  snapshot.kept_out.clear();
  snapshot.unmatched_nodes = FindUnmatchedNodes(model);
  const auto note = [&](DeviceKind kind, const DeviceView& view) {
    if (view.state == DeviceState::kReady) return;
    (view.state == DeviceState::kPending ? snapshot.pending : snapshot.unreachable)
        .push_back({kind, view.name, view.detail});
  };
  for (const auto& [slot, view] : snapshot.nodes) note(DeviceKind::kNode, *view);
  for (const auto& [position, view] : snapshot.switches) note(DeviceKind::kSwitch, *view);
  for (const auto& [name, node] : model.kept_out_nodes) {
    snapshot.kept_out.push_back({DeviceKind::kNode, name, node.reason});
  }
  for (const auto& [address, endpoint] : model.endpoints) {
    if (endpoint.admitted) continue;
    if (endpoint.contact == Contact::kAwaited) {
      snapshot.pending.push_back({DeviceKind::kSwitch, address, "is being dialled"});
    } else if (endpoint.contact == Contact::kLost) {
      snapshot.unreachable.push_back({DeviceKind::kSwitch, address, endpoint.problem});
    } else {
      snapshot.kept_out.push_back({DeviceKind::kSwitch, endpoint.name, endpoint.problem});
    }
  }
}

}  // namespace

std::shared_ptr<const Snapshot> NextSnapshot(const Model& model, const Snapshot& previous) {
  auto next = std::make_shared<Snapshot>(previous);
  next->fabric = *model.fabric;
  next->observe_only = model.settings.observe_only;
  next->writes_held = model.gate.WhyBlocked();
  next->storage_error = model.gate.store_error();
  next->drains = model.drains;
  next->events = model.events.stored;
  next->clock_step = model.clock_step;
  next->differences =
      model.gate.matches_rack() ? std::vector<Difference>() : CompareWithRack(model);
  Refresh(model.touched().accelerators, model.accelerators, next->accelerators,
          [&](const Accelerator& accelerator) { return ViewOf(model, accelerator); });
  Refresh(model.touched().nodes, model.nodes, next->nodes,
          [&](const Node& node) { return ViewOf(model, *next, node); });
  Refresh(model.touched().switches, model.switches, next->switches,
          [&](const Switch& device) { return ViewOf(model, device); });
  RefreshVpods(model, *next);
  if (model.touched().fabric ||
      ConditionsDiffer(model.touched().nodes, previous.nodes, next->nodes) ||
      ConditionsDiffer(model.touched().switches, previous.switches, next->switches)) {
    ListConditions(model, *next);
  }
  return next;
}

}  // namespace ualink
