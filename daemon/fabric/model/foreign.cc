// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/foreign.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/model/difference.h"
#include "daemon/fabric/model/tables.h"

namespace ualink {
namespace {

bool HasOurAddress(const Switch& device, VlanId vlan) {
  const auto first = device.macs.lower_bound({vlan, MacAddress()});
  return first != device.macs.end() && first->first.vlan == vlan && OwnerOf(first->first.mac);
}

// Our write puts the vPod's own ports in the VLAN. It gives it no other port, and no other name.
bool LooksWrittenFor(const Switch& device, VlanId vlan, const Vpod& vpod) {
  bool has_others_ports = false;
  for (const auto& [name, port] : device.ports) {
    if (!MayBeInVlan(port, vlan)) continue;
    const Accelerator* far = port.far ? port.far->accelerator : nullptr;
    // A reset retires a vPod for each VLAN of accelerators that it removes.
    if (far && (far->vpod == &vpod || far->leaving == &vpod || !vpod.live())) return true;
    has_others_ports = true;
  }
  return !has_others_ports && device.vlans.at(vlan).empty();
}

// Whether this manager may have created a VLAN that lacks its name. Some switches lose names.
bool MayHaveWritten(const Model& model, const Switch& device, VlanId vlan) {
  const std::optional<VpodId>& unseen = device.record->first_unseen_vpod;
  return !device.record->foreign_vlans.contains(vlan) &&
         std::ranges::any_of(model.vpods, [&](const auto& entry) {
           const VpodRecord& vpod = *entry.second.record;
           const bool on_no_switch =
               vpod.phase == VpodPhase::kConfirmed && vpod.members.empty() && vpod.leavers.empty();
           return vpod.vlan == vlan && !on_no_switch &&
                  (HasOurAddress(device, vlan) || ((!unseen || entry.first < *unseen) &&
                                                   LooksWrittenFor(device, vlan, entry.second)));
         });
}

bool HasOthersVlans(const Settings& settings, const Switch& device) {
  return !device.record->foreign_vlans.empty() || !settings.InRange(kLowestVlan) ||
         !settings.InRange(kHighestVlan);
}

// Somebody has put a vPod's VLAN on the uplink of their own. Taking that port out of its VLANs
// would cut theirs too, so the vPod stops using the switch instead.
void AddVlansOfUplinks(const Settings& settings, const Switch& device, std::set<VlanId>& foreign) {
  for (const auto& [name, port] : device.ports) {
    const std::set<VlanId>& trunk = port.seen.trunk_vlans;
    const auto is_theirs = [&](VlanId vlan) {
      return !settings.InRange(vlan) || foreign.contains(vlan);
    };
    if (port.far || std::ranges::none_of(trunk, is_theirs)) continue;
    std::ranges::copy_if(trunk, std::inserter(foreign, foreign.end()),
                         [&](VlanId vlan) { return settings.InRange(vlan); });
  }
}

// It holds another state's vPod, and no caller has asked for the accelerator since.
bool HoldsOthersVpodUnasked(const Model& model, const Accelerator& accelerator) {
  const std::optional<AcceleratorConfig>& applied = accelerator.applied;
  if (!accelerator.reported || accelerator.leaving || !applied || applied->vpod == kNoVpod ||
      applied->fabric == model.fabric->id) {
    return false;
  }
  const Vpod* vpod = accelerator.vpod;
  if (vpod && (vpod->record->adopted_from || vpod->record->joiners.contains(accelerator.id)))
    return false;
  // An idle replacement part may still have a vPod of another rack, which is safe to erase.
  return !accelerator.spare || accelerator.open_windows > 0;
}

}  // namespace

void UpdateForeignVlans(Model& model, Switch& device) {
  std::set<VlanId> foreign;
  device.other_states_vlans.clear();
  for (const auto& [vlan, name] : device.vlans) {
    if (!model.settings.InRange(vlan)) continue;
    if (!name.starts_with(kVlanNamePrefix)) {
      if (!MayHaveWritten(model, device, vlan)) foreign.insert(vlan);
    } else if (!VpodOfVlanName(model.fabric->id, name)) {
      device.other_states_vlans.insert(name);
    }
  }
  AddVlansOfUplinks(model.settings, device, foreign);
  if (foreign == device.record->foreign_vlans && !device.record->first_unseen_vpod) return;
  SwitchRecord& record = model.Edit(device);
  record.foreign_vlans = std::move(foreign);
  record.first_unseen_vpod.reset();
  model.Touch(device);
}

bool IsOurVlan(const Settings& settings, const Switch& device, VlanId vlan) {
  return settings.InRange(vlan) && !device.record->foreign_vlans.contains(vlan);
}

bool MayBeInVlan(const SwitchPort& port, VlanId vlan) {
  const std::set<VlanId>& trunk = port.seen.trunk_vlans;
  return port.vlan == vlan ||
         (port.vlan == kSeveralVlans && (trunk.empty() || trunk.contains(vlan)));
}

bool InOurVlan(const Settings& settings, const SwitchPort& port) {
  const auto is_ours = [&](VlanId vlan) { return IsOurVlan(settings, *port.owner, vlan); };
  if (port.vlan != kSeveralVlans) return port.vlan && is_ours(*port.vlan);
  const std::set<VlanId>& trunk = port.seen.trunk_vlans;
  if (!trunk.empty() && std::ranges::none_of(trunk, is_ours)) return false;
  // A trunk that leads to no accelerator is the uplink of the others' VLANs.
  return port.far || !HasOthersVlans(settings, *port.owner);
}

bool InForeignVlan(const Settings& settings, const SwitchPort& port) {
  return port.vlan && port.vlan != kDefaultVlan && !InOurVlan(settings, port);
}

bool HoldsForeignVpod(const Model& model, const Accelerator& accelerator) {
  return HoldsOthersVpodUnasked(model, accelerator) &&
         (!accelerator.vpod || accelerator.open_windows > 0);
}

std::string FindOtherStatesVpod(const Model& model) {
  for (const auto& [position, device] : model.switches) {
    if (device.other_states_vlans.empty()) continue;
    for (const auto& [id, accelerator] : model.accelerators) {
      if (!HoldsOthersVpodUnasked(model, accelerator)) continue;
      const AcceleratorConfig& applied = *accelerator.applied;
      if (!device.other_states_vlans.contains(VlanName(applied.fabric, applied.vpod))) continue;
      return fmt::format("runs {}, on {} and {}", DescribeForeignVpod(applied),
                         accelerator.node->record->name, device.record->name);
    }
  }
  return "";
}

std::string DescribeForeignVpod(const AcceleratorConfig& config) {
  return fmt::format("vpod {} of another manager", config.vpod_name.empty()
                                                       ? fmt::to_string(config.vpod)
                                                       : Quoted(config.vpod_name));
}

void AddForeignLosses(const Model& model, const std::string& vpod, const IdSet& joiners,
                      std::vector<Loss>& losses) {
  std::map<std::string, IdSet> taken_from;
  for (AcceleratorId id : joiners) {
    const Accelerator& joiner = model.accelerators.at(id);
    if (HoldsForeignVpod(model, joiner))
      taken_from[DescribeForeignVpod(*joiner.applied)].insert(id);
    for (const Port& port : joiner.ports) {
      if (!port.far || !InForeignVlan(model.settings, *port.far)) continue;
      const VlanId vlan = *port.far->vlan;
      taken_from[fmt::format("{} of {}, which this manager did not make",
                             vlan == kSeveralVlans ? "VLANs" : fmt::format("VLAN {}", vlan),
                             port.far->owner->record->name)]
          .insert(id);
    }
  }
  for (const auto& [what, ids] : taken_from) {
    losses.push_back(
        {LossKind::kForeign, vpod, ids,
         fmt::format("vpod {}: takes {} out of {}", Quoted(vpod), NameAccelerators(ids), what),
         "choose other accelerators"});
  }
}

}  // namespace ualink
