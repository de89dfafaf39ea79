// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/members.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/domain/id_list.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/fitness.h"
#include "daemon/fabric/plan/placement.h"
#include "daemon/fabric/plan/tenancy.h"

namespace ualink {
namespace {

bool IsSound(const Accelerator& accelerator) {
  return accelerator.responsive() && !accelerator.quarantined();
}

bool Works(const Accelerator& accelerator) { return IsSound(accelerator) && !accelerator.drained; }

std::string WhyUnsound(const Accelerator& accelerator) {
  const std::string& node = accelerator.node->record->name;
  if (accelerator.leaving && accelerator.blocker)
    return "is quarantined: it " + accelerator.blocker->Text();
  if (accelerator.leaving) {
    const std::string vpod = Quoted(accelerator.leaving->record->name);
    return accelerator.responsive()
               ? fmt::format("is quarantined until its paths into vpod {} are cut", vpod)
               : fmt::format("is quarantined until {} confirms that it left vpod {}", node, vpod);
  }
  if (accelerator.reported) return accelerator.write.last_error()->Text();
  return accelerator.node->contact == Contact::kConnected
             ? fmt::format("is missing from {}", node)
             : fmt::format("is on {}, which is unreachable", node);
}

// Why this particular vPod may not use the node; empty if it may.
std::string WhyUnsuited(const Model& model, const VpodRecord& vpod, const Node& node) {
  if (vpod.encryption && node.Lacks(kEncryption)) {
    return fmt::format("is on {}, which cannot encrypt", node.record->name);
  }
  return WhyReserved(model, node, TenantOnNodes(model, vpod));
}

std::string WhyNotFor(const Model& model, const VpodRecord& vpod, const Accelerator& accelerator) {
  const Node& node = *accelerator.node;
  if (IsDrainedFor(model, accelerator, vpod)) {
    return WithReason(
        fmt::format("on {} is drained", node.record->name),
        DrainReason(model.drains, {PartId::Of(accelerator.id), PartId::Of(node.slot)}));
  }
  return IsSound(accelerator) ? WhyUnsuited(model, vpod, node) : WhyUnsound(accelerator);
}

// Whether some accelerator of the node is neither on offer nor the vPod's, and is in use.
bool IsShared(const Node& node, const IdSet& pool, const VpodRecord& vpod) {
  return std::ranges::any_of(node.accelerators, [&](const auto& entry) {
    const Accelerator& other = *entry.second;
    return !pool.contains(other.id) && !vpod.members.contains(other.id) &&
           (other.vpod || Works(other));
  });
}

// A port that somebody else has put into a VLAN cannot be had without force. An accelerator that is
// unsound ranks below one whose links are all dead.
size_t CountDeadLinks(const Model& model, const Accelerator& accelerator) {
  if (IsBetterAvoided(model, accelerator)) return SIZE_MAX;
  return accelerator.ports.size() - accelerator.usable_planes.size() +
         std::ranges::count_if(accelerator.ports, [&](const Port& port) {
           return (port.far && InForeignVlan(model.settings, *port.far)) ||
                  (port.usable && port.fault != LinkFault::kNone &&
                   port.fault != LinkFault::kSilent);
         });
}

// With whole_nodes, a node ranks as its worst accelerator.
size_t CountDeadLinks(const Model& model, const Node& node, const IdSet& pool) {
  size_t most = 0;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (pool.contains(accelerator->id)) most = std::max(most, CountDeadLinks(model, *accelerator));
  }
  return most;
}

absl::Status NotAMember(const VpodRecord& vpod, const std::string& what) {
  return RefuseVpod(Reason::kNotAMember, vpod.name, "{}; its members are {}", what,
                    vpod.members.empty() ? "none" : FormatIds(vpod.members));
}

}  // namespace

bool IsFit(const Model& model, const Accelerator& accelerator) {
  return Works(accelerator) && !HoldsForeignVpod(model, accelerator);
}

bool IsAvailable(const Model& model, const Accelerator& accelerator) {
  return !accelerator.vpod && IsFit(model, accelerator);
}

IdSet FindAvailable(const Model& model) {
  IdSet ids;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (IsAvailable(model, accelerator)) ids.insert(id);
  }
  return ids;
}

bool MayBeBusy(const Accelerator& accelerator) {
  if (!accelerator.granted()) return false;
  if (accelerator.reported) {
    // An agent that hangs on a write reports nothing else either.
    const bool hung = accelerator.write.failing() && accelerator.write.in_flight() &&
                      accelerator.applied && accelerator.applied->vpod == accelerator.vpod->id;
    return hung || accelerator.open_windows > 0;
  }
  // A job may have started since the last report, unless the node has lost power.
  return !accelerator.dead();
}

bool MayBeBusy(const Model& model, const IdSet& members) {
  return std::ranges::any_of(
      members, [&](AcceleratorId id) { return MayBeBusy(model.accelerators.at(id)); });
}

std::string FreeList(const Model& model, const std::string& tenant) {
  if (model.accelerators.empty()) return "none is known yet; start the node agents";
  IdSet free = FindAvailable(model);
  const NodeTenants occupants(model, {});
  std::erase_if(free, [&](AcceleratorId id) {
    return !occupants.WhyNotFor(*model.accelerators.at(id).node, tenant).empty();
  });
  return free.empty() ? "free: none; delete a vpod first" : "free: " + FormatIds(free);
}

absl::Status CheckNameCount(size_t names) {
  if (names <= kMaxMemberNames) return absl::OkStatus();
  return Refuse(
      Reason::kInvalidRequest,
      fmt::format("the request names {} GUIDs and nodes; give at most {}", names, kMaxMemberNames));
}

absl::StatusOr<IdSet> MemberFinder::FindSingles(const VpodRecord& vpod, const MemberList& list) {
  IdSet found;
  for (uint32_t id : list.ids) {
    if (id >= kMaxAccelerators) {
      return RefuseVpod(Reason::kIdOutOfRange, vpod.name,
                        "accelerator {} is out of range; IDs run from 0 to {}", id,
                        kMaxAccelerators - 1);
    }
    found.emplace(static_cast<uint16_t>(id));
  }
  for (AcceleratorId id : found) {
    if (model_.accelerators.contains(id)) continue;
    return RefuseVpod(Reason::kNotFound, vpod.name, "accelerator {} is unknown; {}", id,
                      FreeList(model_, vpod.tenant));
  }
  if (!list.guids.empty() && by_guid_.empty()) {
    for (const auto& [id, accelerator] : model_.accelerators) {
      by_guid_[GuidKey(accelerator.record->guid)] = id;
    }
  }
  for (const std::string& guid : list.guids) {
    const auto match = by_guid_.find(GuidKey(guid));
    if (guid.empty() || match == by_guid_.end()) {
      return RefuseVpod(Reason::kNotFound, vpod.name,
                        "no accelerator has the GUID {}; see `ualctl accel list`", Quoted(guid));
    }
    found.insert(match->second);
  }
  return found;
}

absl::StatusOr<IdSet> MemberFinder::FindNode(const VpodRecord& vpod,
                                             const std::string& node) const {
  const absl::StatusOr<NodeSlot> slot = model_.FindNode(node);
  if (!slot.ok()) return RefuseVpod(*ReasonOf(slot.status()), vpod.name, "{}", slot.status());
  IdSet ids;
  for (const auto& [index, accelerator] : model_.nodes.at(*slot).accelerators)
    ids.insert(accelerator->id);
  if (!ids.empty()) return ids;
  return RefuseVpod(Reason::kNotFound, vpod.name, "{} has no accelerators; {}", node,
                    FreeList(model_, vpod.tenant));
}

absl::StatusOr<IdSet> MemberFinder::Find(const VpodRecord& vpod, const MemberList& list) {
  ASSIGN_OR_RETURN(IdSet found, FindSingles(vpod, list));
  for (const std::string& node : list.nodes) {
    ASSIGN_OR_RETURN(IdSet ids, FindNode(vpod, node));
    found.merge(ids);
  }
  return found;
}

absl::StatusOr<IdSet> MemberFinder::FindAmong(const VpodRecord& vpod, const MemberList& list) {
  if (list.empty()) return RefuseVpod(Reason::kInvalidRequest, vpod.name, "name the accelerators");
  ASSIGN_OR_RETURN(IdSet found, FindSingles(vpod, list));
  for (AcceleratorId id : found) {
    if (!vpod.members.contains(id)) {
      return NotAMember(vpod, fmt::format("accelerator {} is not in it", id));
    }
  }
  for (const std::string& node : list.nodes) {
    ASSIGN_OR_RETURN(IdSet ids, FindNode(vpod, node));
    std::erase_if(ids, [&](AcceleratorId id) { return !vpod.members.contains(id); });
    if (ids.empty()) return NotAMember(vpod, fmt::format("no accelerator of {} is in it", node));
    found.merge(ids);
  }
  return found;
}

absl::Status CheckJoiner(const Model& model, const VpodRecord& vpod, AcceleratorId id,
                         bool released) {
  const Accelerator& accelerator = model.accelerators.at(id);
  if (accelerator.vpod && !released) {
    return RefuseVpod(Reason::kAcceleratorTaken, vpod.name, "accelerator {} belongs to vpod {}; {}",
                      id, Quoted(accelerator.vpod->record->name), FreeList(model, vpod.tenant));
  }
  const std::string why = WhyNotFor(model, vpod, accelerator);
  if (why.empty()) return absl::OkStatus();
  return RefuseVpod(Reason::kAcceleratorUnavailable, vpod.name, "accelerator {} {}; {}", id, why,
                    FreeList(model, vpod.tenant));
}

absl::StatusOr<IdSet> ChooseJoiners(const Model& model, const VpodChangeSet& changes,
                                    const VpodRecord& vpod, IdSet pool, size_t count) {
  const bool whole_nodes = model.settings.whole_nodes;
  const NodeTenants occupants(model, changes);
  const bool narrowed = std::erase_if(pool, [&, offered = pool](AcceleratorId id) {
                          const Node& node = *model.accelerators.at(id).node;
                          return !WhyUnsuited(model, vpod, node).empty() ||
                                 !occupants.WhyNotFor(node, vpod.tenant).empty() ||
                                 (whole_nodes && IsShared(node, offered, vpod));
                        }) > 0;
  if (pool.size() < count) {
    return RefuseVpod(Reason::kNotEnoughFree, vpod.name,
                      "needs {}{} accelerators, but only {} are free{}; ask for fewer; {}", count,
                      vpod.members.empty() ? "" : " more", pool.size(),
                      narrowed ? " on nodes that it may use" : "",
                      pool.empty() ? FreeList(model, vpod.tenant) : "free: " + FormatIds(pool));
  }
  std::set<NodeSlot> own_nodes;
  for (AcceleratorId id : vpod.members) own_nodes.insert(model.accelerators.at(id).node->slot);
  std::vector<Placeable> candidates;
  for (AcceleratorId id : pool) {
    const Accelerator& accelerator = model.accelerators.at(id);
    const Node& node = *accelerator.node;
    candidates.push_back(
        {id, node.slot,
         whole_nodes ? CountDeadLinks(model, node, pool) : CountDeadLinks(model, accelerator),
         own_nodes.contains(node.slot), node.record->tenant == vpod.tenant});
  }
  return Place(std::move(candidates), count);
}

}  // namespace ualink
