// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/progress.h"

#include <algorithm>

#include "daemon/fabric/model/difference.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/sync/desired.h"
#include "daemon/fabric/sync/keys.h"

namespace ualink {
namespace {

// The senders that the accelerator may accept as members of the vPod, now or once the write in
// flight lands. One that has lost its fabric ID may still have this vPod.
MemberSet MayAccept(const Model& model, const Accelerator& accelerator, const Vpod& vpod) {
  if (!accelerator.reported) return MemberSet().set();
  MemberSet accepted;
  for (const auto* config : {&accelerator.applied, &accelerator.write.in_flight()}) {
    if (*config && ((*config)->vpod == vpod.id || (*config)->fabric != model.fabric->id))
      accepted |= (*config)->members;
  }
  return accepted;
}

bool HasLeft(const Model& model, const Accelerator& leaver, const Vpod& vpod) {
  return MayAccept(model, leaver, vpod).none() && !leaver.blocker;
}

// The leavers that some endpoint of the vPod may still accept.
struct Exposure {
  MemberSet by_anyone;
  // Leaves out endpoints that are dead: they come back holding nothing.
  MemberSet by_powered;
  // Also leaves out those that are in quarantine themselves. The vPod's change need not wait for
  // them, but they may have windows open, so a leaver that could reach one is not free.
  MemberSet by_those_awaited;
  // Switches that still pass an accelerator's address on a port that is no longer linked to it. A
  // leaver could otherwise escape by misreporting its links.
  std::multimap<AcceleratorId, const Switch*> stale_entries;
  // Switches with unlocked ports that may have any leaver in the vPod, whatever links it admits to.
  std::vector<const Switch*> unlocked;
};

void FindStaleEntries(const Model& model, const Vpod& vpod, Exposure& exposure) {
  for (const auto& [position, device] : model.switches) {
    bool may_have_leavers = !device.connected();
    for (const SwitchPort* port : device.dirty_ports) {
      if (port->far) continue;
      may_have_leavers |= port->vlan == vpod.record->vlan;
      for (const MacKey& key : port->macs) {
        const std::optional<AcceleratorId> owner = OwnerOf(key.mac);
        if (owner && IsOurVlan(model.settings, device, key.vlan))
          exposure.stale_entries.emplace(*owner, &device);
      }
    }
    if (may_have_leavers && device.record->unlocked_ports) exposure.unlocked.push_back(&device);
  }
}

Exposure FindExposure(const Model& model, const Vpod& vpod) {
  Exposure exposure;
  FindStaleEntries(model, vpod, exposure);
  for (const IdSet* ids : {&vpod.record->members, &vpod.record->leavers}) {
    for (AcceleratorId id : *ids) {
      const Accelerator& endpoint = model.accelerators.at(id);
      // Still on its way out of another vPod, so it was never given this one.
      if (endpoint.leaving && endpoint.leaving != &vpod) continue;
      const MemberSet accepted = MayAccept(model, endpoint, vpod);
      exposure.by_anyone |= accepted;
      if (endpoint.dead()) continue;
      exposure.by_powered |= accepted;
      if (!endpoint.leaving || endpoint.worth_waiting_for()) exposure.by_those_awaited |= accepted;
    }
  }
  return exposure;
}

// The switch has been out of reach since before the vPod was made.
bool NeverHad(const Switch& device, const Vpod& vpod) {
  const std::optional<VpodId>& unseen = device.record->first_unseen_vpod;
  return !device.connected() && unseen && vpod.id >= *unseen;
}

// The switches through which the leaver may still reach the vPod. A path is cut once either the
// switch or the receiver confirms it; the leaver's own report is not trusted. An unreachable switch
// counts only if the leaver is among the `accepted`. Through unlocked ports, though, the leaver can
// send as any member, so there only the switch can cut the path.
std::vector<const Switch*> FindOpenPaths(const Model& model, const Accelerator& leaver,
                                         const Vpod& vpod, const Exposure& exposure,
                                         const MemberSet& accepted) {
  std::vector<const Switch*> open;
  const size_t id = leaver.id.value();
  const auto add = [&](const Switch& device) {
    const bool counts =
        device.record->unlocked_ports
            ? !NeverHad(device, vpod)
            : exposure.by_anyone[id] && (device.worth_waiting_for() || accepted[id]);
    if (counts) open.push_back(&device);
  };
  for (const Port& port : leaver.ports) {
    if (!port.far) continue;
    const Switch& device = *port.far->owner;
    // Any VLAN of ours will do for a path: one left from an earlier vPod may join the same ports.
    if (!device.connected() || port.far->in_flight || InOurVlan(model.settings, *port.far) ||
        LeaverMayReach(*port.far)) {
      add(device);
    }
  }
  const auto [first, last] = exposure.stale_entries.equal_range(leaver.id);
  for (auto entry = first; entry != last; ++entry) add(*entry->second);
  for (const Switch* device : exposure.unlocked) add(*device);
  return open;
}

// Only this switch can cut off a leaver, and it is out of order.
bool HoldsLeavers(const Switch* device) {
  return device->record->unlocked_ports && !device->worth_waiting_for();
}

// Names the vPod that it leaves, unless the text would be shown to another tenant.
std::string FormerVpod(const Accelerator& leaver) {
  const VpodRecord& former = *leaver.leaving->record;
  const bool hidden = leaver.vpod && !leaver.vpod->record->tenant.empty() &&
                      leaver.vpod->record->tenant != former.tenant;
  return hidden ? "its former vpod" : "vpod " + former.name;
}

// Collects the devices that a vPod waits for, with the first reason given for each.
class PendingDevices {
 public:
  void For(const Node& node, const Explanation& why) {
    nodes_.try_emplace(node.slot, DeviceCondition{DeviceKind::kNode, node.record->name, why});
  }

  void For(const Accelerator& accelerator, const std::string& detail) {
    const Node& node = *accelerator.node;
    if (!nodes_.contains(node.slot)) For(node, ExplainWait(accelerator, detail));
  }

  void For(const Switch& device, const Explanation& why) {
    switches_.try_emplace(device.position,
                          DeviceCondition{DeviceKind::kSwitch, device.record->name, why});
  }

  void For(const Switch& device, const char* detail) {
    if (switches_.contains(device.position)) return;
    For(device, device.connected() ? ExplainWait(device, detail)
                                   : Explanation{ConditionCode::kUnreachable, "does not answer"});
  }

  // Replaces `list`. What was on it keeps its time.
  void Update(std::vector<DeviceCondition>& list, Time now) const {
    const std::vector<DeviceCondition> earlier = std::exchange(list, {});
    for (const auto& [slot, condition] : nodes_) list.push_back(condition);
    for (const auto& [position, condition] : switches_) list.push_back(condition);
    DateConditions(list, earlier, now);
  }

 private:
  std::map<NodeSlot, DeviceCondition> nodes_;
  std::map<SwitchPosition, DeviceCondition> switches_;
};

void WaitForLeavers(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  if (vpod.record->leavers.empty()) return;
  const Exposure exposure = FindExposure(model, vpod);
  for (AcceleratorId id : vpod.record->leavers) {
    const Accelerator& leaver = model.accelerators.at(id);
    if (leaver.worth_waiting_for() && !HasLeft(model, leaver, vpod))
      waits.For(leaver, "has not left");
    for (const Switch* device :
         FindOpenPaths(model, leaver, vpod, exposure, exposure.by_those_awaited)) {
      // With no member left to protect, the leaver's quarantine is enough.
      if (HoldsLeavers(device) && vpod.record->members.empty()) continue;
      if (HoldsLeavers(device) && !device->connected()) {
        waits.For(*device, {ConditionCode::kUnreachable,
                            "does not answer, and only it can cut off the accelerators that leave",
                            "bring it back, or unplug it and run `ualctl switch forget`"});
      }
      waits.For(*device, "has not cut off the accelerators that leave");
    }
  }
}

// A link that is about to be confirmed is worth having from the start.
bool ExpectsLinks(const Accelerator& member) {
  return std::ranges::any_of(member.ports, [](const Port& port) {
    return port.awaited && (!port.far || port.far->owner->worth_waiting_for());
  });
}

// A member that stays and does not answer is needed only if it is alive and has new peers to learn.
bool CanDoWithout(const Accelerator& member, const VpodRecord& record) {
  return !member.worth_waiting_for() && !record.joiners.contains(member.id) &&
         (record.joiners.empty() || member.dead());
}

void WaitForMembers(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (CanDoWithout(member, *vpod.record)) continue;
    if (member.leaving) {
      waits.For(member, "is still leaving " + FormerVpod(member));
    } else if (!member.write.in_sync() || !HasAllMembers(model, member, vpod) ||
               ExpectsLinks(member)) {
      waits.For(member, "has not confirmed its vpod");
    }
    for (const Switch* device : member.unconfirmed_switches) {
      waits.For(*device, "has not confirmed the vpod's ports");
    }
  }
}

// A switch that is out of order is left out. But without any, a new member reaches no other node.
void WaitForASwitch(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  for (AcceleratorId id : vpod.record->joiners) {
    const Accelerator& joiner = model.accelerators.at(id);
    const auto is_remote = [&](AcceleratorId other) {
      return model.accelerators.at(other).node != joiner.node;
    };
    const auto will_carry = [](const Port& port) {
      return port.far && port.far->owner->worth_waiting_for();
    };
    if (std::ranges::any_of(joiner.ports, will_carry) ||
        std::ranges::none_of(vpod.record->members, is_remote)) {
      continue;
    }
    for (const Port& port : joiner.ports) {
      if (port.far) waits.For(*port.far->owner, "has not confirmed the vpod's ports");
    }
  }
}

// A member that does not answer holds up a new key, but not a removal.
void WaitForKey(const Model& model, Vpod& vpod, PendingDevices& waits) {
  if (!vpod.record->encryption) return vpod.key_pending.clear();
  bool any_without_key = false;
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (member.reported && member.node->Lacks(kEncryption)) {
      waits.For(*member.node, {ConditionCode::kUnsupported, "cannot encrypt",
                               "upgrade its agent and driver, or remove it"});
    } else {
      any_without_key |= LacksSendKey(vpod, member);
    }
  }
  const std::vector<const Accelerator*> laggards = FindKeyLaggards(model, vpod);
  const bool insecure = model.settings.insecure;
  const bool needed =
      any_without_key || (vpod.record->phase == VpodPhase::kChanging && !insecure &&
                          std::ranges::all_of(laggards, &Accelerator::worth_waiting_for));
  const char* why = insecure ? "gets no new key over plain text; give the manager tls"
                             : "has not confirmed the new key";
  PendingDevices for_key;
  for (const Accelerator* member : laggards) {
    for_key.For(*member, why);
    if (needed) waits.For(*member, why);
  }
  for_key.Update(vpod.key_pending, model.WallTime());
}

// Once confirmed, a vPod is pending again only while a member is known to have lost it.
void WaitForRepairs(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (member.reported && !HasAllMembers(model, member, vpod)) waits.For(member, "lost its vpod");
  }
}

// Members that hold the vPod, and whose host has not put it in force.
void WaitForBlockers(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (member.blocker) waits.For(member, member.blocker->cause);
  }
}

void WaitForVlanRemoval(const Model& model, const Vpod& vpod, PendingDevices& waits) {
  for (const auto& [position, device] : model.switches) {
    if (!device.worth_waiting_for()) continue;
    if (!device.connected() || MayHaveVlan(device, vpod.record->vlan)) {
      waits.For(device, "has not removed the vpod's VLAN");
    }
  }
}

bool NoSwitchMayHaveVlan(const Model& model, const Vpod& vpod) {
  return std::ranges::all_of(model.switches, [&](const auto& entry) {
    const Switch& device = entry.second;
    return device.connected() ? !MayHaveVlan(device, vpod.record->vlan) : NeverHad(device, vpod);
  });
}

// The devices have confirmed its last change, or its deletion.
void ReportCompletion(Model& model, const Vpod& vpod) {
  const VpodRecord& record = *vpod.record;
  if (!record.leavers.empty()) {
    std::set<std::string> nodes;
    std::set<std::string> silent;
    std::set<std::string> switches;
    const Exposure exposure = FindExposure(model, vpod);
    for (AcceleratorId id : record.leavers) {
      const Accelerator& leaver = model.accelerators.at(id);
      nodes.insert(leaver.node->record->name);
      if (!leaver.worth_waiting_for()) silent.insert(leaver.node->record->name);
      for (const Switch* device :
           FindOpenPaths(model, leaver, vpod, exposure, exposure.by_powered)) {
        if (HoldsLeavers(device)) switches.insert(device->record->name);
      }
    }
    silent.insert(switches.begin(), switches.end());
    model.Report({.kind = EventKind::kAcceleratorQuarantined,
                  .bad = true,
                  .text = fmt::format("{} has not confirmed leaving vpod {}; in quarantine: {}",
                                      fmt::join(silent, ", "), record.name,
                                      NameAccelerators(record.leavers)),
                  .vpods = {record.name},
                  .accelerators = {record.leavers.begin(), record.leavers.end()},
                  .nodes = {nodes.begin(), nodes.end()},
                  .switches = {switches.begin(), switches.end()}});
  }
  if (vpod.live()) return;
  model.TouchGone(vpod);
  model.Report({.kind = EventKind::kVpodGone,
                .text = fmt::format("vpod {} is gone", record.name),
                .vpods = {record.name}});
}

void EnterPhase(Model& model, Vpod& vpod, VpodPhase phase) {
  VpodRecord& record = model.Edit(vpod);
  record.phase = phase;
  record.joiners.clear();
  record.adopted_from.reset();
  ReportCompletion(model, vpod);
  model.Touch(record.members);
  model.Touch(record.leavers);
  for (AcceleratorId id : record.members) DeriveAccelerator(model, model.accelerators.at(id));
}

}  // namespace

void ReleaseLeavers(Model& model, Vpod& vpod) {
  if (vpod.record->leavers.empty()) return;
  const Exposure exposure = FindExposure(model, vpod);
  for (auto next = vpod.record->leavers.begin(); next != vpod.record->leavers.end();) {
    const AcceleratorId id = *next++;
    Accelerator& leaver = model.accelerators.at(id);
    const std::vector<const Switch*> open =
        FindOpenPaths(model, leaver, vpod, exposure, exposure.by_powered);
    const bool held = std::ranges::any_of(open, HoldsLeavers);
    if (std::exchange(leaver.held_by_switch, held) != held) {
      model.Touch(leaver);
    }
    if (!HasLeft(model, leaver, vpod) || !open.empty()) continue;
    leaver.leaving = nullptr;
    model.Touch(leaver);
    model.Edit(vpod).leavers.erase(id);
    model.TouchGrants(leaver);
  }
}

void AdvanceVpod(Model& model, Vpod& vpod) {
  const VpodPhase phase = vpod.record->phase;
  PendingDevices waits;
  const bool in_progress = phase == VpodPhase::kChanging || phase == VpodPhase::kDeleting;
  WaitForBlockers(model, vpod, waits);
  WaitForKey(model, vpod, waits);
  if (in_progress) {
    WaitForLeavers(model, vpod, waits);
    WaitForMembers(model, vpod, waits);
    WaitForASwitch(model, vpod, waits);
  }
  if (phase == VpodPhase::kConfirmed) WaitForRepairs(model, vpod, waits);
  if (in_progress && vpod.record->members.empty()) WaitForVlanRemoval(model, vpod, waits);
  waits.Update(vpod.pending, model.WallTime());
  if (!vpod.pending.empty()) return;

  if (phase == VpodPhase::kChanging) EnterPhase(model, vpod, VpodPhase::kConfirmed);
  if (phase == VpodPhase::kDeleting) EnterPhase(model, vpod, VpodPhase::kRetired);
  if (!vpod.live() && vpod.record->leavers.empty() && NoSwitchMayHaveVlan(model, vpod)) {
    model.MarkUnsaved(vpod);
    model.vpods.erase(VpodId(vpod.id));
  }
}

std::optional<Explanation> ExplainPending(const Accelerator& accelerator) {
  if (accelerator.write.failing()) return accelerator.write.last_error();
  if (accelerator.blocker && accelerator.write.in_sync()) return accelerator.blocker;
  if (const int ports = accelerator.awaited_ports()) {
    if (!accelerator.node->Lacks(kLldp)) {
      return Explanation{ConditionCode::kAwaitsLinks,
                         fmt::format("waits for LLDP to confirm {} of its links", ports)};
    }
    return Explanation{ConditionCode::kAwaitsLinks,
                       fmt::format("has {} links that no switch shows", ports),
                       "see `ualctl cabling assume`"};
  }
  if (accelerator.write.in_sync()) return std::nullopt;
  return Explanation{ConditionCode::kUnconfirmed,
                     accelerator.leaving ? "has not left " + FormerVpod(accelerator)
                     : accelerator.vpod ? "has not confirmed vpod " + accelerator.vpod->record->name
                                        : "has not confirmed its ID and ports"};
}

Explanation ExplainWait(const Switch& device, std::string otherwise) {
  if (device.write.failing()) return *device.write.last_error();
  if (device.write.in_flight() && device.progress) {
    otherwise += fmt::format(": {} of {} entries are written", device.progress->done,
                             device.progress->total);
  }
  return {ConditionCode::kUnconfirmed, std::move(otherwise)};
}

Explanation ExplainWait(const Accelerator& accelerator, const std::string& otherwise) {
  if (accelerator.node->contact != Contact::kConnected) return accelerator.node->WhyDisconnected();
  Explanation why = accelerator.reported
                        ? ExplainPending(accelerator)
                              .value_or(Explanation{ConditionCode::kUnconfirmed, otherwise})
                        : Explanation{ConditionCode::kAcceleratorMissing, "is missing"};
  why.cause = fmt::format("accelerator {} {}", accelerator.id, why.cause);
  return why;
}

}  // namespace ualink
