// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/desired.h"

#include <algorithm>

#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/sync/keys.h"

namespace ualink {
namespace {

// Exceptions only spare an endpoint from finding a dead path by itself, so the list may be cut.
constexpr size_t kMaxExceptions = 4096;

// The entry that the port should have. An existing one is kept while LLDP is silent, but a new one
// needs a confirmed link: the cables may have been moved since it was stored.
std::optional<MacKey> DesiredEntry(const SwitchPort& port) {
  if (!port.owner->open_trunk.empty()) return std::nullopt;
  const std::optional<MacKey> grant = GrantOf(port);
  return grant && (Carries(port) || Trusted(*port.far)) ? grant : std::nullopt;
}

bool InDefaultVlan(const SwitchPort& port) { return !port.vlan && port.seen.in_default_vlan; }

// A member's port is in its vPod's VLAN or in none, or others could send to it.
bool MustLeaveVlan(const Settings& settings, const SwitchPort& port) {
  if (InOurVlan(settings, port)) return !IsOpenTrunk(port);
  return LeaverMayReach(port) ||
         ((InForeignVlan(settings, port) || InDefaultVlan(port)) && port.far &&
          port.far->accelerator->granted() && Trusted(*port.far));
}

// Returns whether the port differs.
bool DiffPort(const Settings& settings, const SwitchPort& port, TableDelta& delta) {
  const std::optional<MacKey> entry = DesiredEntry(port);
  const bool moves = entry ? port.vlan != entry->vlan : MustLeaveVlan(settings, port);
  if (moves) delta.access_vlans[port.seen.name] = entry ? std::optional(entry->vlan) : std::nullopt;
  bool differs = moves;
  for (const MacKey& key : port.macs) {
    if (entry ? key == *entry : !moves && !IsOurVlan(settings, *port.owner, key.vlan)) continue;
    delta.static_macs.try_emplace(key);  // Unless it moves to another port.
    differs = true;
  }
  if (entry && !port.macs.contains(*entry)) {
    delta.static_macs[*entry] = port.seen.name;
    differs = true;
  }
  return differs;
}

bool NeedsVlan(const Switch& device, const VpodRecord& vpod) {
  return !vpod.members.empty() && !device.record->foreign_vlans.contains(vpod.vlan);
}

// The oldest vPod comes first, so a new one takes no slots from a running job. An engine cannot
// read encrypted frames.
void DiffReduceSlots(const Model& model, const Switch& device, TableDelta& delta) {
  uint16_t left = device.engine_slots;
  for (const auto& [id, vpod] : model.vpods) {
    const VpodRecord& record = *vpod.record;
    if (!NeedsVlan(device, record)) continue;
    const uint16_t slots = record.reduce && !record.encryption
                               ? std::min(left, model.settings.reduce_slots_per_vpod)
                               : 0;
    left -= slots;
    // Writing a VLAN clears its slots.
    const uint16_t has = delta.vlans.contains(record.vlan) ? 0 : SlotsOf(device, record.vlan);
    if (slots != has) delta.reduce_slots[record.vlan] = slots;
  }
}

void DiffVlans(const Model& model, const Switch& device, TableDelta& delta) {
  for (const auto& [vlan, name] : device.vlans) {
    if (IsOurVlan(model.settings, device, vlan)) delta.vlans.try_emplace(vlan);
  }
  for (const auto& [id, vpod] : model.vpods) {
    if (!NeedsVlan(device, *vpod.record)) continue;
    std::string name = VlanName(model.fabric->id, id);
    if (HasVlan(device, vpod.record->vlan, name)) {
      delta.vlans.erase(vpod.record->vlan);
    } else {
      delta.vlans[vpod.record->vlan] = std::move(name);
    }
  }
  if (device.engine_slots != 0) DiffReduceSlots(model, device, delta);
}

// The planes that traffic is allowed on, sorted.
std::vector<PlaneId> SortedPlanes(const Accelerator& accelerator) {
  std::vector<PlaneId> planes;
  for (const Port& port : accelerator.ports) {
    if (port.record->plane && !port.excluded) planes.push_back(*port.record->plane);
  }
  std::ranges::sort(planes);
  return planes;
}

bool HoldsVpod(const Model& model, const Accelerator& accelerator, const Vpod& vpod) {
  const auto& applied = accelerator.applied;
  return applied && applied->id == accelerator.id && applied->vpod == vpod.id &&
         (applied->fabric == model.fabric->id || applied->fabric == vpod.record->adopted_from);
}

bool SendsOn(const Model& model, const Accelerator& accelerator, size_t index) {
  const Vpod* vpod = accelerator.granted();
  if (!vpod || !HoldsVpod(model, accelerator, *vpod)) return false;
  const std::vector<PortConfig>& applied = accelerator.applied->ports;
  return index < applied.size() && applied[index].plane == accelerator.ports[index].record->plane &&
         !applied[index].drained;
}

// Whether the switch was last seen without the port's entry. One that this manager has never
// reached may hold anything.
bool LacksEntry(const SwitchPort& port) {
  return (port.owner->connected() || port.owner->last_contact) && !Carries(port);
}

// Whether the accelerator should send on the port. It starts once the switch has confirmed the
// port, and carries on as before while the switch's state is unknown.
bool ShouldSend(const Model& model, const Accelerator& accelerator, size_t index) {
  if (accelerator.ports[index].excluded) return false;
  const SwitchPort& far = *accelerator.ports[index].far;
  const Switch& device = *far.owner;
  // An unreachable switch lacks the entry, or has lost power and may come back with anything. The
  // drained port also tells that to a manager that restarts.
  if (device.contact == Contact::kLost && accelerator.node->DrainsLive() &&
      (LacksEntry(far) || device.link_count.health() == Health::kDown)) {
    return false;
  }
  if (device.connected() && !far.in_flight) {
    if (Carries(far)) return true;
    if (device.write.failing() || !DesiredEntry(far)) return false;
  }
  return SendsOn(model, accelerator, index);
}

// New addresses would reset this hardware, so a link that is new waits for a change of members.
void KeepPlanes(const AcceleratorConfig& applied, AcceleratorConfig& config) {
  for (size_t i = 0; i < config.ports.size(); ++i) {
    const std::optional<PlaneId> plane =
        i < applied.ports.size() ? applied.ports[i].plane : std::nullopt;
    if (plane != config.ports[i].plane) config.ports[i] = {plane, plane.has_value()};
  }
}

AcceleratorConfig DesiredConfig(const Model& model, const Accelerator& accelerator) {
  AcceleratorConfig config{.id = accelerator.id,
                           .fabric = model.fabric->id,
                           .encapsulation = model.settings.encapsulation};
  for (const Port& port : accelerator.ports) config.ports.push_back({.plane = port.record->plane});
  const Vpod* vpod = accelerator.granted();
  const bool holds_another = vpod && accelerator.applied && accelerator.applied->vpod != kNoVpod &&
                             !HoldsVpod(model, accelerator, *vpod);
  // Hardware has to pass through "no vPod" between two.
  if (!vpod || holds_another || !MayHold(accelerator, *vpod)) return config;

  config.vpod = vpod->id;
  config.vpod_name = vpod->record->name;
  config.tenant = vpod->record->tenant;
  config.members = vpod->granted;
  if (vpod->record->encryption) config.keys = DesiredKeys(*vpod, accelerator);
  for (size_t i = 0; i < config.ports.size(); ++i) {
    config.ports[i].drained = config.ports[i].plane && !ShouldSend(model, accelerator, i);
  }
  if (accelerator.node->Lacks(kLivePaths) && HoldsVpod(model, accelerator, *vpod) &&
      accelerator.applied->fabric == model.fabric->id &&
      accelerator.applied->members == config.members) {
    KeepPlanes(*accelerator.applied, config);
  }
  const std::vector<PlaneId> planes = SortedPlanes(accelerator);
  std::ranges::copy_if(
      vpod->missing_planes, std::back_inserter(config.exceptions),
      [&](PathException gap) { return std::ranges::binary_search(planes, gap.plane); });
  return config;
}

// Stamps and revisions differ after any restart or change, and are no reason to write.
bool SameEffect(AcceleratorConfig applied, const AcceleratorConfig& desired) {
  applied.stamp = desired.stamp;
  applied.revision = desired.revision;
  applied.revision_mac = desired.revision_mac;
  if (applied.ports.size() < desired.ports.size()) applied.ports.resize(desired.ports.size());
  return applied == desired;
}

}  // namespace

bool LeaverMayReach(const SwitchPort& port) {
  const Vpod* left = port.far ? port.far->accelerator->leaving : nullptr;
  if (!left) return false;
  return port.vlan ? port.vlan == left->record->vlan : port.owner->unsaved || InDefaultVlan(port);
}

TableDelta DiffTables(const Model& model, Switch& device) {
  TableDelta delta;
  if (device.vlans_dirty) DiffVlans(model, device, delta);
  device.vlans_dirty = !delta.empty();
  std::erase_if(device.dirty_ports, [&](SwitchPort* port) {
    port->dirty = DiffPort(model.settings, *port, delta);
    return !port->dirty;
  });
  return delta;
}

void UpdateGrants(Model& model, Vpod& vpod) {
  std::map<AcceleratorId, std::vector<PlaneId>> planes;
  std::set<PlaneId> all_planes;
  MemberSet granted;
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (!member.granted()) continue;
    granted.set(id.value());
    const std::vector<PlaneId>& own = planes[id] = SortedPlanes(member);
    all_planes.insert(own.begin(), own.end());
  }
  std::vector<PathException> missing_planes;
  for (const auto& [id, own] : planes) {
    if (own.size() == all_planes.size()) continue;
    for (PlaneId plane : all_planes) {
      if (missing_planes.size() < kMaxExceptions && !std::ranges::binary_search(own, plane)) {
        missing_planes.push_back({id, plane});
      }
    }
  }
  vpod.grants_stale = false;
  if (granted == vpod.granted && missing_planes == vpod.missing_planes) return;
  vpod.granted = granted;
  vpod.missing_planes = std::move(missing_planes);
  model.Touch(vpod.record->members);
}

void DeriveAccelerator(Model& model, Accelerator& accelerator) {
  accelerator.desired = DesiredConfig(model, accelerator);
  accelerator.write.set_in_sync(HoldsForeignVpod(model, accelerator) ||
                                (accelerator.reported && !accelerator.write.in_flight() &&
                                 accelerator.applied &&
                                 accelerator.applied->stamp.term >= model.fabric->first_term &&
                                 SameEffect(*accelerator.applied, accelerator.desired)));
  accelerator.unconfirmed_switches.clear();
  accelerator.usable_planes.clear();
  // Until a vPod is confirmed, its health is that of the links it will get.
  const bool in_service =
      accelerator.vpod &&
      (accelerator.vpod->record->phase == VpodPhase::kConfirmed || accelerator.write.failing());
  const bool dead = accelerator.dead();

  for (size_t i = 0; i < accelerator.ports.size(); ++i) {
    Port& port = accelerator.ports[i];
    port.usable = false;
    if (!port.far) continue;
    SwitchPort& far = *port.far;
    Switch& device = *far.owner;
    TableDelta unused;
    const bool differs = device.connected() && DiffPort(model.settings, far, unused);
    if (differs) model.Touch(far);
    const bool unconfirmed = differs || far.in_flight || device.contact == Contact::kAwaited;
    if (unconfirmed && device.worth_waiting_for() &&
        !std::ranges::count(accelerator.unconfirmed_switches, &device)) {
      accelerator.unconfirmed_switches.push_back(&device);
    }
    const bool programmed =
        !LacksEntry(far) && (!accelerator.reported || SendsOn(model, accelerator, i));
    const bool open = port.record->plane && !port.excluded && (programmed || !in_service);
    port.usable = open && port.state == LinkState::kUp;
    // The loss of the management network cuts no link.
    const bool presumed_up = open && port.state == LinkState::kUnknown && !port.was_down && !dead;
    if ((port.usable || presumed_up) && port.fault != LinkFault::kSilent) {
      accelerator.usable_planes.push_back(*port.record->plane);
    }
  }
  std::ranges::sort(accelerator.usable_planes);
}

bool HasAllMembers(const Model& model, const Accelerator& accelerator, const Vpod& vpod) {
  return accelerator.reported && accelerator.granted() == &vpod &&
         HoldsVpod(model, accelerator, vpod) &&
         (vpod.granted & ~accelerator.applied->members).none();
}

bool MayHold(const Accelerator& accelerator, const Vpod& vpod) {
  return accelerator.granted() == &vpod &&
         !(vpod.record->encryption && accelerator.node->Lacks(kEncryption));
}

}  // namespace ualink
