// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/desired.h"

#include <algorithm>

#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/sync/keys.h"

namespace ualink {
namespace {

// Exceptions only spare an endpoint from finding a dead path by itself, so the list may be cut.
constexpr size_t kMaxExceptions = 4096;

// A grant stays through silence, but is made only while the link is heard: the cables may have
// been moved since it was stored.
std::optional<MacKey> WantedEntry(const SwitchPort& port) {
  const std::optional<MacKey> grant = GrantOf(port);
  return grant && (Carries(port) || Trusted(*port.far)) ? grant : std::nullopt;
}

// A member's port is in its vPod's VLAN or in none, or others could send to it.
bool MustLeaveVlan(const Settings& settings, const SwitchPort& port) {
  return InOurVlan(settings, port) || (InForeignVlan(settings, port) && port.far &&
                                       port.far->accelerator->granted() && Trusted(*port.far));
}

// Returns whether the port differs.
bool DiffPort(const Settings& settings, const SwitchPort& port, TableDelta& delta) {
  const std::optional<MacKey> entry = WantedEntry(port);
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

void DiffVlans(const Model& model, const Switch& device, TableDelta& delta) {
  for (const auto& [vlan, name] : device.vlans) {
    if (IsOurVlan(model.settings, device, vlan)) delta.vlans.try_emplace(vlan);
  }
  for (const auto& [id, vpod] : model.vpods) {
    if (vpod.record->members.empty() || device.record->foreign_vlans.contains(vpod.record->vlan))
      continue;
    std::string name = VlanName(model.fabric->id, id);
    if (HoldsVlan(device, vpod.record->vlan, name)) {
      delta.vlans.erase(vpod.record->vlan);
    } else {
      delta.vlans[vpod.record->vlan] = std::move(name);
    }
  }
}

// The planes that traffic is allowed on, sorted.
std::vector<PlaneId> SortedPlanes(const Accelerator& accelerator) {
  std::vector<PlaneId> planes;
  for (const Port& port : accelerator.ports) {
    if (port.record->plane && !port.withheld) planes.push_back(*port.record->plane);
  }
  std::ranges::sort(planes);
  return planes;
}

bool HoldsVpod(const Model& model, const Accelerator& accelerator, const Vpod& vpod) {
  const auto& held = accelerator.held;
  return held && held->id == accelerator.id && held->vpod == vpod.id &&
         (held->fabric == model.fabric->id || held->fabric == vpod.record->adopted_from);
}

bool SendsOn(const Model& model, const Accelerator& accelerator, size_t index) {
  const Vpod* vpod = accelerator.granted();
  if (!vpod || !HoldsVpod(model, accelerator, *vpod)) return false;
  const std::vector<PortConfig>& held = accelerator.held->ports;
  return index < held.size() && held[index].plane == accelerator.ports[index].record->plane &&
         !held[index].drained;
}

// A port is first used once its switch has confirmed it, and is left alone while that cannot tell.
bool ShouldSend(const Model& model, const Accelerator& accelerator, size_t index) {
  if (accelerator.ports[index].withheld) return false;
  const SwitchPort& far = *accelerator.ports[index].far;
  const Switch& device = *far.owner;
  // It has lost power, and what comes back in its place may hold anything.
  if (device.contact == Contact::kLost && device.link_count.health() == Health::kDown &&
      accelerator.node->DrainsLive()) {
    return false;
  }
  if (device.connected() && !far.in_flight) {
    if (Carries(far)) return true;
    if (device.write.failing() || !WantedEntry(far)) return false;
  }
  return SendsOn(model, accelerator, index);
}

// New addresses would reset this hardware, so a link that is new waits for a change of members.
void KeepPlanes(const AcceleratorConfig& held, AcceleratorConfig& config) {
  for (size_t i = 0; i < config.ports.size(); ++i) {
    const std::optional<PlaneId> plane = i < held.ports.size() ? held.ports[i].plane : std::nullopt;
    if (plane != config.ports[i].plane) config.ports[i] = {plane, plane.has_value()};
  }
}

AcceleratorConfig WantedConfig(const Model& model, const Accelerator& accelerator) {
  AcceleratorConfig config{.id = accelerator.id, .fabric = model.fabric->id};
  for (const Port& port : accelerator.ports) config.ports.push_back({.plane = port.record->plane});
  const Vpod* vpod = accelerator.granted();
  const bool holds_another = vpod && accelerator.held && accelerator.held->vpod != kNoVpod &&
                             !HoldsVpod(model, accelerator, *vpod);
  // Hardware has to pass through "no vPod" between two.
  if (!vpod || holds_another || !MayHold(accelerator, *vpod)) return config;

  config.vpod = vpod->id;
  config.vpod_name = vpod->record->name;
  config.tenant = vpod->record->tenant;
  config.members = vpod->granted;
  if (vpod->record->encryption) config.keys = WantedKeys(*vpod, accelerator);
  for (size_t i = 0; i < config.ports.size(); ++i) {
    config.ports[i].drained = config.ports[i].plane && !ShouldSend(model, accelerator, i);
  }
  if (accelerator.node->Lacks(kLivePaths) && HoldsVpod(model, accelerator, *vpod) &&
      accelerator.held->fabric == model.fabric->id && accelerator.held->members == config.members) {
    KeepPlanes(*accelerator.held, config);
  }
  const std::vector<PlaneId> planes = SortedPlanes(accelerator);
  std::ranges::copy_if(vpod->gaps, std::back_inserter(config.exceptions), [&](PathException gap) {
    return std::ranges::binary_search(planes, gap.plane);
  });
  return config;
}

// Stamps and revisions differ after any restart or change, and are no reason to write.
bool SameEffect(AcceleratorConfig held, const AcceleratorConfig& wanted) {
  held.stamp = wanted.stamp;
  held.revision = wanted.revision;
  held.revision_mac = wanted.revision_mac;
  if (held.ports.size() < wanted.ports.size()) held.ports.resize(wanted.ports.size());
  return held == wanted;
}

}  // namespace

TableDelta DiffTables(const Model& model, Switch& device) {
  TableDelta delta;
  if (device.vlans_suspect) DiffVlans(model, device, delta);
  device.vlans_suspect = !delta.vlans.empty();
  std::erase_if(device.suspects, [&](SwitchPort* port) {
    port->suspect = DiffPort(model.settings, *port, delta);
    return !port->suspect;
  });
  return delta;
}

void UpdateRoster(Model& model, Vpod& vpod) {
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
  std::vector<PathException> gaps;
  for (const auto& [id, own] : planes) {
    if (own.size() == all_planes.size()) continue;
    for (PlaneId plane : all_planes) {
      if (gaps.size() < kMaxExceptions && !std::ranges::binary_search(own, plane)) {
        gaps.push_back({id, plane});
      }
    }
  }
  vpod.roster_stale = false;
  if (granted == vpod.granted && gaps == vpod.gaps) return;
  vpod.granted = granted;
  vpod.gaps = std::move(gaps);
  model.Touch(vpod.record->members);
}

void DeriveAccelerator(Model& model, Accelerator& accelerator) {
  accelerator.wanted = WantedConfig(model, accelerator);
  accelerator.write.set_in_sync(HoldsForeignVpod(model, accelerator) ||
                                (accelerator.reported && !accelerator.write.in_flight() &&
                                 accelerator.held &&
                                 accelerator.held->stamp.term >= model.fabric->first_term &&
                                 SameEffect(*accelerator.held, accelerator.wanted)));
  accelerator.unconfirmed_switches.clear();
  accelerator.usable_planes.clear();
  // Until a vPod is confirmed, its health is that of the links it will get.
  const bool in_service =
      accelerator.vpod && accelerator.vpod->record->phase == VpodPhase::kConfirmed;

  for (size_t i = 0; i < accelerator.ports.size(); ++i) {
    const Port& port = accelerator.ports[i];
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
    const bool programmed = (!device.connected() || Carries(far)) &&
                            (!accelerator.reported || SendsOn(model, accelerator, i));
    if (port.record->plane && port.state == LinkState::kUp && !port.withheld &&
        (programmed || !in_service)) {
      accelerator.usable_planes.push_back(*port.record->plane);
    }
  }
  std::ranges::sort(accelerator.usable_planes);
}

bool HoldsRoster(const Model& model, const Accelerator& accelerator, const Vpod& vpod) {
  return accelerator.reported && accelerator.granted() == &vpod &&
         HoldsVpod(model, accelerator, vpod) && (vpod.granted & ~accelerator.held->members).none();
}

bool MayHold(const Accelerator& accelerator, const Vpod& vpod) {
  return accelerator.granted() == &vpod &&
         !(vpod.record->encryption && accelerator.node->Lacks(kEncryption));
}

}  // namespace ualink
