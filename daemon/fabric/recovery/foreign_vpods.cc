// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/recovery/foreign_vpods.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/model/difference.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/plan/members.h"

namespace ualink {
namespace {

bool HoldsAnyVpod(const Accelerator& accelerator) {
  return accelerator.reported && accelerator.applied && accelerator.applied->vpod != kNoVpod;
}

bool IsWhole(const Members& members) {
  MemberSet ids;
  for (const Accelerator* member : members) ids.set(member->applied->id.value());
  return ids.count() == members.size() &&
         std::ranges::all_of(members, [&](const Accelerator* member) {
           return member->applied->members == ids &&
                  member->applied->fabric == members[0]->applied->fabric && !member->vpod &&
                  !member->leaving;
         });
}

template <typename Test>
bool AllPortsIn(const Switch& device, VlanId vlan, Test test) {
  return std::ranges::all_of(device.ports, [&](const auto& entry) {
    return !MayBeInVlan(entry.second, vlan) || test(entry.second);
  });
}

const AcceleratorRecord& RecordIn(const Intent& intent, const Accelerator& accelerator) {
  return *std::ranges::find(intent.nodes.at(accelerator.node->slot).accelerators, accelerator.index,
                            &AcceleratorRecord::index);
}

// A record that only waits for devices to be cleared.
VpodRecord& AddRetired(Intent& intent) {
  const VpodId id = std::exchange(intent.fabric.next_vpod, intent.fabric.next_vpod.Next());
  return intent.vpods[id] = {.name = fmt::format("vpod-{}", id), .phase = VpodPhase::kRetired};
}

std::string DescribeWindows(const Model& model, const IdSet& ids) {
  uint64_t windows = 0;
  for (AcceleratorId id : ids) windows += model.accelerators.at(id).open_windows;
  return windows == 0 ? "" : ", with " + Counted(windows, "open window");
}

// Whether the accelerator keeps the vPod that it holds, or would be taken to hold.
bool Stays(const Intent& intent, const Accelerator& accelerator) {
  const AcceleratorId id = RecordIn(intent, accelerator).id;
  const auto& applied = accelerator.applied;
  const auto vpod = intent.vpods.find(accelerator.reported ? applied->vpod : accelerator.vpod->id);
  if (vpod == intent.vpods.end() || !vpod->second.members.contains(id)) return false;
  return !accelerator.reported ||
         (applied->id == id &&
          (applied->fabric == intent.fabric.id || applied->fabric == vpod->second.adopted_from));
}

// Our addresses and VLANs take the place of whatever the other manager had chosen.
void AddRewiring(const Model& model, VpodId id, RecoveredState& recovered) {
  const VpodRecord& vpod = recovered.intent.vpods.at(id);
  IdSet members;
  IdSet moved;
  std::set<const Node*> nodes;
  bool readdressed = false;
  bool needs_reset = false;
  for (const auto& [position, member] : model.accelerators) {
    if (!HoldsAnyVpod(member) || member.applied->vpod != id || !Stays(recovered.intent, member))
      continue;
    members.insert(position);
    nodes.insert(member.node);
    const std::vector<PortRecord>& records = RecordIn(recovered.intent, member).ports;
    for (size_t i = 0; i < member.ports.size(); ++i) {
      const SwitchPort* far = member.ports[i].far;
      if (!far) continue;
      const bool same_plane =
          i < member.applied->ports.size() && member.applied->ports[i].plane == records[i].plane;
      readdressed |= !same_plane || (far->vlan && far->vlan != vpod.vlan);
      needs_reset |= !same_plane && member.node->Lacks(kLivePaths);
      if (far->vlan != vpod.vlan && InForeignVlan(model.settings, *far)) moved.insert(position);
    }
  }
  if (!moved.empty()) {
    recovered.losses.push_back(
        {LossKind::kForeign, vpod.name, moved,
         fmt::format("vpod {}: the switch ports of {} leave VLANs that this manager did not make",
                     Quoted(vpod.name), NameAccelerators(moved))});
  }
  const std::string windows = DescribeWindows(model, members);
  if (!windows.empty() && (needs_reset || (readdressed && nodes.size() > 1))) {
    recovered.losses.push_back({LossKind::kTraffic, vpod.name, members,
                                fmt::format("vpod {}: is kept, but new addresses interrupt {}{}",
                                            Quoted(vpod.name), NameAccelerators(members), windows),
                                "stop the programs"});
  }
}

}  // namespace

std::map<VpodId, Members> FindWholeForeignVpods(const Model& model, FabricId ours) {
  std::map<VpodId, Members> vpods;
  MemberSet listed_by_ours;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (!HoldsAnyVpod(accelerator)) continue;
    vpods[accelerator.applied->vpod].push_back(&accelerator);
    if (accelerator.applied->fabric == ours) listed_by_ours |= accelerator.applied->members;
  }
  for (const auto& [position, device] : model.switches) {
    for (const auto& [vlan, name] : device.vlans)
      vpods.erase(VpodOfVlanName(ours, name).value_or(kNoVpod));
  }
  std::erase_if(vpods, [&](const auto& entry) {
    const auto& [id, members] = entry;
    return model.vpods.contains(id) || !IsWhole(members) ||
           (members[0]->applied->members & listed_by_ours).any();
  });
  return vpods;
}

std::optional<VlanId> FindExclusiveVlan(const Model& model, const Members& members) {
  std::set<VlanId> vlans;
  for (const Accelerator* member : members) {
    for (const Port& port : member->ports) {
      if (port.far && port.far->vlan) vlans.insert(*port.far->vlan);
    }
  }
  if (vlans.size() != 1 || !model.settings.InRange(*vlans.begin())) return std::nullopt;
  const auto leads_to_member = [&](const SwitchPort& port) {
    return port.far && std::ranges::count(members, port.far->accelerator) > 0;
  };
  for (const auto& [position, device] : model.switches) {
    if (!AllPortsIn(device, *vlans.begin(), leads_to_member)) return std::nullopt;
  }
  return *vlans.begin();
}

void AddTakeoverLosses(const Model& model, RecoveredState& recovered) {
  MemberSet leaving;
  for (const auto& [id, vpod] : recovered.intent.vpods) {
    for (AcceleratorId leaver : vpod.leavers) leaving.set(leaver.value());
    if (vpod.adopted_from) AddRewiring(model, id, recovered);
  }
  std::map<std::string, IdSet> foreign;  // By their descriptions.
  std::map<std::string, IdSet> busy;
  IdSet to_clear;
  for (const auto& [position, accelerator] : model.accelerators) {
    const bool in_vpod = accelerator.reported ? HoldsAnyVpod(accelerator) : MayBeBusy(accelerator);
    if (!in_vpod || Stays(recovered.intent, accelerator)) continue;
    const AcceleratorId id = RecordIn(recovered.intent, accelerator).id;
    if (!accelerator.reported) {
      busy[accelerator.vpod->record->name].insert(position);
    } else if (accelerator.applied->fabric != recovered.intent.fabric.id) {
      foreign[DescribeForeignVpod(*accelerator.applied)].insert(position);
      if (!leaving[id.value()]) to_clear.insert(id);
    } else if (accelerator.open_windows > 0) {
      busy[accelerator.applied->vpod_name].insert(position);
    }
  }
  for (const auto& [vpod, ids] : foreign) {
    recovered.losses.push_back(
        {LossKind::kForeign, "", ids,
         fmt::format("{} is not whole on the devices, and ends on {}{}", vpod,
                     NameAccelerators(ids), DescribeWindows(model, ids)),
         "start all of its nodes' agents"});
  }
  for (const auto& [vpod, ids] : busy) {
    recovered.losses.push_back(
        {LossKind::kOpenWindows, Printable(vpod), ids,
         fmt::format("vpod {}: loses {}, where programs may have open windows", Quoted(vpod),
                     NameAccelerators(ids)),
         "stop them"});
  }
  if (!to_clear.empty()) AddRetired(recovered.intent).leavers = std::move(to_clear);
}

void RemoveForeignVlans(const Model& model, RecoveredState& recovered) {
  std::map<VlanId, std::vector<std::string>> removed;  // To the switches' names.
  for (const auto& [position, device] : model.switches) {
    std::erase_if(recovered.intent.switches.at(position).foreign_vlans, [&, &device = device](
                                                                            VlanId vlan) {
      const bool is_empty = AllPortsIn(device, vlan, [](const SwitchPort&) { return false; });
      if (is_empty || !AllPortsIn(device, vlan, [](const SwitchPort& port) { return port.far; }))
        return false;
      removed[vlan].push_back(device.record->name);
      return true;
    });
  }
  for (const auto& [vlan, switches] : removed) {
    AddRetired(recovered.intent).vlan = vlan;
    recovered.losses.push_back(
        {.kind = LossKind::kForeign,
         .detail = fmt::format("VLAN {}, which this manager did not make, is deleted from {}", vlan,
                               fmt::join(switches, ", "))});
  }
}

}  // namespace ualink
