// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/status/views.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/discovery/hold_down.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/plan/fitness.h"
#include "daemon/fabric/plan/members.h"
#include "daemon/fabric/plan/tenancy.h"
#include "daemon/fabric/recovery/takeover.h"
#include "daemon/fabric/status/link_details.h"
#include "daemon/fabric/sync/desired.h"
#include "daemon/fabric/sync/progress.h"

namespace ualink {
namespace {

constexpr size_t kOutagesKept = 16;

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

std::optional<DeviceCondition> ExplainUnconfirmed(const Accelerator& accelerator) {
  if (!accelerator.vpod || accelerator.write.in_sync() || accelerator.dead()) return std::nullopt;
  return DeviceCondition{DeviceKind::kNode, accelerator.node->record->name,
                         ExplainWait(accelerator)};
}

std::span<DeviceCondition> AsSpan(std::optional<DeviceCondition>& condition) {
  return condition ? std::span(&*condition, 1) : std::span<DeviceCondition>();
}

void DateCondition(std::optional<DeviceCondition>& condition,
                   std::optional<DeviceCondition> earlier, Time now) {
  DateConditions(AsSpan(condition), AsSpan(earlier), now);
}

// What a view takes over from the one before it, which is empty for a new part.
void CarryOver(const Model& model, const AcceleratorView& earlier, AcceleratorView& view) {
  DateCondition(view.unconfirmed, earlier.unconfirmed, model.WallTime());
}

void CarryOver(const Model& model, const DeviceView& earlier, DeviceView& view) {
  DateCondition(view.condition, earlier.condition, model.WallTime());
  DateConditions(view.warnings, earlier.warnings, model.WallTime());
}

void CarryOver(const Model& model, const NodeView& earlier, NodeView& view) {
  CarryOver(model, earlier, static_cast<DeviceView&>(view));
  view.outages = earlier.outages;
  if (earlier.link_count.up > 0 && view.link_count.up == 0 && view.link_count.down > 0 &&
      !view.shut_down) {
    if (view.outages.size() == kOutagesKept) view.outages.erase(view.outages.begin());
    view.outages.push_back(model.now);
  }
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
      .usable = port.usable,
      .drained = port.drained,
      .held_down_until = port.record->hold.active && !model.settings.observe_only
                             ? std::optional(port.record->hold.until)
                             : std::nullopt,
      .hold_downs = RecentHoldDowns(model, port),
      .moved_from = port.record->moved_from,
      .source = port.record->source,
      .hold_ends = port.record->hold.until,
      .carrier_losses = port.carrier_losses,
      .fault = port.fault,
      .out_of_use = port.excluded && port.out_for_fault(),
  };
}

AcceleratorView ViewOf(const Model& model, const Accelerator& accelerator) {
  AcceleratorView view{
      .id = accelerator.id,
      .guid = accelerator.record->guid,
      .node = accelerator.node->slot,
      .index = accelerator.index,
      .state = StateOf(model, accelerator),
      .available = IsAvailable(model, accelerator),
      .memory_bytes = accelerator.record->memory_bytes,
      .open_windows = accelerator.open_windows,
      .reported = accelerator.reported,
      .drained = accelerator.drained,
      .unconfirmed = ExplainUnconfirmed(accelerator),
      .working_links = static_cast<int>(accelerator.usable_planes.size()),
      .fitness = JudgeFitness(model, accelerator),
  };
  const Vpod* vpod = accelerator.vpod ? accelerator.vpod : accelerator.leaving;
  if (vpod && vpod->record->phase != VpodPhase::kRetired) view.vpod = vpod->record->name;
  view.links.reserve(accelerator.ports.size());
  for (const Port& port : accelerator.ports) {
    view.link_count.Add(port.state);
    view.link_count.AddFault(port.state, port.fault);
    view.unchecked_links += port.record->source == LinkSource::kPlan;
    view.held_down_links +=
        view.links.emplace_back(ViewOf(model, port)).held_down_until.has_value();
  }
  return view;
}

std::vector<Explanation> WarnOf(const Model& model, const Node& node) {
  std::vector<Explanation> warnings = WarnOfLinks(model, node);
  for (const auto& [index, accelerator] : node.accelerators) {
    if (accelerator->reported && !accelerator->warning.empty()) {
      warnings.push_back(
          {ConditionCode::kDeviceWarning,
           fmt::format("accelerator {} {}", accelerator->id, Printable(accelerator->warning))});
    }
    if (model.gate.matches_rack() && HoldsForeignVpod(model, *accelerator)) {
      warnings.push_back({ConditionCode::kForeignConfiguration,
                          fmt::format("accelerator {} holds {}, and is left alone", accelerator->id,
                                      DescribeForeignVpod(*accelerator->applied)),
                          "see `ualctl adopt --dry-run`"});
    }
  }
  return warnings;
}

std::vector<Explanation> WarnOf(const Model& model, const Switch& device) {
  std::vector<Explanation> warnings;
  for (const std::string& warning : device.warnings) {
    warnings.push_back({ConditionCode::kDeviceWarning, warning});
  }
  for (const auto& [id, vpod] : model.vpods) {
    if (device.record->foreign_vlans.empty()) break;
    if (vpod.record->members.empty() || !device.record->foreign_vlans.contains(vpod.record->vlan))
      continue;
    warnings.push_back(
        {ConditionCode::kForeignConfiguration,
         fmt::format("has a VLAN {} of its own, or on an uplink, so it does not carry vpod {}",
                     vpod.record->vlan, vpod.record->name)});
  }
  if (!device.open_trunk.empty()) {
    warnings.push_back(
        {ConditionCode::kForeignConfiguration,
         fmt::format("has a trunk on {} that carries every VLAN, so it carries no vpod",
                     Printable(device.open_trunk)),
         "list only that trunk's own VLANs in its trunk-vlans"});
  }
  return warnings;
}

// A write that fails is told before one that is merely on its way.
std::optional<Explanation> WhyNotReady(const Node& node) {
  if (node.contact != Contact::kConnected) return node.WhyDisconnected();
  const Accelerator* pending = nullptr;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (!accelerator->reported) continue;
    if (accelerator->write.failing()) return ExplainWait(*accelerator);
    if (!pending && ExplainPending(*accelerator)) pending = accelerator;
  }
  return pending ? std::optional(ExplainWait(*pending)) : std::nullopt;
}

std::optional<Explanation> WhyNotReady(const Switch& device) {
  if (device.contact == Contact::kLost) {
    if (device.link_count.health() != Health::kDown) {
      return Explanation{ConditionCode::kUnreachable, device.why_lost};
    }
    return Explanation{ConditionCode::kUnreachable, "does not answer, and its links are down",
                       "check its power"};
  }
  if (device.contact == Contact::kAwaited)
    return Explanation{ConditionCode::kAwaited, "is being dialled"};
  if (device.write.in_sync() && !device.write.failing()) return std::nullopt;
  return ExplainWait(device, "has not confirmed its tables");
}

template <typename View, typename Device>
View ViewOfDevice(const Model& model, DeviceKind kind, const Device& device) {
  View view;
  view.name = device.record->name;
  view.answers = device.contact == Contact::kConnected;
  view.versions = device.versions;
  for (Explanation& warning : WarnOf(model, device)) {
    view.warnings.push_back({kind, view.name, std::move(warning)});
  }
  if (std::optional<Explanation> why = WhyNotReady(device)) {
    view.condition = {kind, view.name, *std::move(why)};
  }
  view.state = view.condition ? DeviceState::kPending : DeviceState::kReady;
  if (device.contact == Contact::kLost) {
    view.state = DeviceState::kUnreachable;
    view.last_contact = device.last_contact;
  }
  return view;
}

NodeView ViewOf(const Model& model, const Snapshot& snapshot, const NodeTenants& occupants,
                const Node& node) {
  auto view = ViewOfDevice<NodeView>(model, DeviceKind::kNode, node);
  view.slot = node.slot;
  view.capabilities = node.capabilities;
  view.shut_down = node.record->shut_down;
  view.tenant = node.record->tenant;
  view.drained = model.drains.contains(PartId::Of(node.slot));
  view.fitness = JudgeFitness(model, node);
  view.open_to = FindWelcomeTenants(model, occupants, node);
  for (const auto& [index, accelerator] : node.accelerators) {
    view.accelerators.push_back(accelerator->id);
    view.link_count += snapshot.accelerators.at(accelerator->id)->link_count;
  }
  std::ranges::sort(view.accelerators);
  return view;
}

SwitchView ViewOf(const Model& model, const Switch& device) {
  auto view = ViewOfDevice<SwitchView>(model, DeviceKind::kSwitch, device);
  view.position = device.position;
  view.address = device.record->address;
  view.dialect = device.dialect;
  view.link_count = device.link_count;
  for (const auto& [name, port] : device.ports) {
    if (model.findings.empty()) break;
    if (port.far) view.link_count.AddFault(port.far->state, port.far->fault);
  }
  view.drained = model.drains.contains(PartId::Of(device.position)) ||
                 model.drains.contains(PartId::Tray(device.position.tray));
  return view;
}

// Replaces the views of the touched parts, and drops those of parts that are gone.
template <typename Key, typename Part, typename View, typename MakeView>
void Refresh(const Model& model, const std::set<Key>& touched, const std::map<Key, Part>& parts,
             ViewMap<Key, View>& views, MakeView make_view) {
  for (const Key& key : touched) {
    if (const auto part = parts.find(key); part != parts.end()) {
      static const View kNone;
      View view = make_view(part->second);
      std::shared_ptr<const View>& entry = views[key];
      CarryOver(model, entry ? *entry : kNone, view);
      entry = std::make_shared<const View>(std::move(view));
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
    return a.state != b.state || a.condition != b.condition || a.name != b.name;
  });
}

void ListConditions(const Model& model, const Snapshot& previous, Snapshot& snapshot) {
  snapshot.pending.clear();
  snapshot.unreachable.clear();
  snapshot.kept_out.clear();
  snapshot.unmatched_nodes = FindUnmatchedNodes(model);
  const auto note = [&](const DeviceView& view) {
    if (!view.condition) return;
    (view.state == DeviceState::kPending ? snapshot.pending : snapshot.unreachable)
        .push_back(*view.condition);
  };
  for (const auto& [slot, view] : snapshot.nodes) note(*view);
  for (const auto& [position, view] : snapshot.switches) note(*view);
  for (const auto& [name, node] : model.kept_out_nodes) {
    snapshot.kept_out.push_back({DeviceKind::kNode, name, node.reason});
  }
  for (const auto& [address, endpoint] : model.endpoints) {
    if (endpoint.admitted) continue;
    if (endpoint.contact == Contact::kAwaited) {
      snapshot.pending.push_back(
          {DeviceKind::kSwitch, address, {ConditionCode::kAwaited, "is being dialled"}});
    } else if (endpoint.contact == Contact::kLost) {
      snapshot.unreachable.push_back({DeviceKind::kSwitch, address, endpoint.problem});
    } else {
      snapshot.kept_out.push_back({DeviceKind::kSwitch, endpoint.name, endpoint.problem});
    }
  }
  for (const auto list : {&Snapshot::pending, &Snapshot::unreachable, &Snapshot::kept_out,
                          &Snapshot::unmatched_nodes}) {
    DateConditions(snapshot.*list, previous.*list, model.WallTime());
  }
}

}  // namespace

std::shared_ptr<const Snapshot> NextSnapshot(const Model& model, const Snapshot& previous) {
  auto next = std::make_shared<Snapshot>(previous);
  next->fabric = *model.fabric;
  next->observe_only = model.settings.observe_only;
  next->write_block = model.gate.WhyBlocked();
  next->storage_error = model.gate.store_error();
  next->drains = model.drains;
  next->findings = model.findings;
  next->store_warning = model.store_warning;
  next->certificate_warning = model.certificate_warning;
  if (model.touched().fabric || !model.touched().vpods.empty()) next->tenants = ViewTenants(model);
  next->clock_step = model.clock_step;
  next->link_timeout = model.settings.link_timeout;
  next->flap_window = model.settings.flap_window;
  next->counter_interval = model.settings.counter_interval;
  next->events = model.events.stored;
  next->differences =
      model.gate.matches_rack() ? std::vector<Difference>() : CompareWithRack(model);
  Refresh(model, model.touched().accelerators, model.accelerators, next->accelerators,
          [&](const Accelerator& accelerator) { return ViewOf(model, accelerator); });
  const NodeTenants occupants(model, {});
  Refresh(model, model.touched().nodes, model.nodes, next->nodes,
          [&](const Node& node) { return ViewOf(model, *next, occupants, node); });
  Refresh(model, model.touched().switches, model.switches, next->switches,
          [&](const Switch& device) { return ViewOf(model, device); });
  RefreshVpods(model, *next);
  if (model.touched().fabric ||
      ConditionsDiffer(model.touched().nodes, previous.nodes, next->nodes) ||
      ConditionsDiffer(model.touched().switches, previous.switches, next->switches)) {
    ListConditions(model, previous, *next);
  }
  return next;
}

}  // namespace ualink
