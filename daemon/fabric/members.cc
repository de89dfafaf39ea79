// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/members.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "daemon/common/status_macros.h"
#include "daemon/fabric/change.h"
#include "daemon/fabric/id_list.h"
#include "daemon/fabric/placement.h"
#include "daemon/fabric/tenancy.h"

namespace ualink {
namespace {

constexpr size_t kMaxNames = 4096;

absl::string_view GuidDigits(std::string_view guid) {
  if (guid.starts_with("0x") || guid.starts_with("0X")) guid.remove_prefix(2);
  while (guid.starts_with('0')) guid.remove_prefix(1);
  return ToAbsl(guid);
}

std::string GuidKey(const std::string& guid) { return absl::AsciiStrToLower(GuidDigits(guid)); }

std::string WhyUnfit(const Accelerator& accelerator) {
  const std::string& node = accelerator.node->name;
  if (accelerator.drained) return fmt::format("on {} is drained", node);
  if (accelerator.leaving) {
    return fmt::format("is quarantined until {} confirms that it left vpod {}", node,
                       Quoted(accelerator.leaving->record.name));
  }
  if (accelerator.reported) return accelerator.trouble;
  return accelerator.node->contact == Contact::kConnected
             ? fmt::format("is missing from {}", node)
             : fmt::format("is on {}, which is unreachable", node);
}

// Why this vPod may not have what another might.
std::string WhyUnsuited(const Model& model, const VpodRecord& vpod, const Node& node) {
  if (vpod.encryption && node.Lacks(kEncryption)) {
    return fmt::format("is on {}, which cannot encrypt", node.name);
  }
  return WhyReserved(model, node, vpod.tenant);
}

// Whether some accelerator of the node is neither on offer nor the vPod's, and is in use.
bool IsShared(const Node& node, const IdSet& pool, const VpodRecord& vpod) {
  return std::ranges::any_of(node.accelerators, [&](const auto& entry) {
    const Accelerator& other = *entry.second;
    return !pool.contains(other.id) && !vpod.members.contains(other.id) &&
           (other.vpod || IsFit(other));
  });
}

size_t CountDeadLinks(const Accelerator& accelerator) {
  return accelerator.ports.size() - accelerator.usable_planes.size();
}

// Where nodes go whole, each is as good as its worst accelerator.
size_t CountDeadLinks(const Node& node, const IdSet& pool) {
  size_t most = 0;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (pool.contains(accelerator->id)) most = std::max(most, CountDeadLinks(*accelerator));
  }
  return most;
}

absl::Status NotAMember(const VpodRecord& vpod, const std::string& what) {
  return RefuseVpod(Reason::kNotAMember, vpod.name, "{}; its members are {}", what,
                    vpod.members.empty() ? "none" : FormatIds(vpod.members));
}

}  // namespace

bool IsFit(const Accelerator& accelerator) {
  return accelerator.responsive() && !accelerator.drained;
}

bool IsAvailable(const Accelerator& accelerator) { return !accelerator.vpod && IsFit(accelerator); }

IdSet FindAvailable(const Model& model) {
  IdSet ids;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (IsAvailable(accelerator)) ids.insert(id);
  }
  return ids;
}

bool IsBusy(const Model& model, const IdSet& members) {
  return std::ranges::any_of(members, [&](AcceleratorId id) {
    const Accelerator& member = model.accelerators.at(id);
    return member.reported && member.open_windows > 0;
  });
}

bool SameGuid(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(GuidDigits(a), GuidDigits(b));
}

std::string FreeList(const Model& model) {
  if (model.accelerators.empty()) return "none is known yet; start the node agents";
  const IdSet free = FindAvailable(model);
  return free.empty() ? "free: none; delete a vpod first" : "free: " + FormatIds(free);
}

absl::StatusOr<IdSet> MemberFinder::FindSingles(const std::string& vpod, const MemberList& list) {
  if (list.guids.size() + list.nodes.size() > kMaxNames) {
    return RefuseVpod(Reason::kInvalidRequest, vpod, "names {} GUIDs and nodes; give at most {}",
                      list.guids.size() + list.nodes.size(), kMaxNames);
  }
  IdSet found;
  for (uint32_t id : list.ids) {
    if (id >= kMaxAccelerators) {
      return RefuseVpod(Reason::kIdOutOfRange, vpod,
                        "accelerator {} is out of range; IDs run from 0 to {}", id,
                        kMaxAccelerators - 1);
    }
    found.emplace(static_cast<uint16_t>(id));
  }
  for (AcceleratorId id : found) {
    if (model_.accelerators.contains(id)) continue;
    return RefuseVpod(Reason::kNotFound, vpod, "accelerator {} is unknown; {}", id,
                      FreeList(model_));
  }
  if (!list.guids.empty() && by_guid_.empty()) {
    for (const auto& [id, accelerator] : model_.accelerators) {
      by_guid_[GuidKey(accelerator.guid)] = id;
    }
  }
  for (const std::string& guid : list.guids) {
    const auto match = by_guid_.find(GuidKey(guid));
    if (guid.empty() || match == by_guid_.end()) {
      return RefuseVpod(Reason::kNotFound, vpod,
                        "no accelerator has the GUID {}; see `ualctl accel list`", Quoted(guid));
    }
    found.insert(match->second);
  }
  return found;
}

absl::StatusOr<IdSet> MemberFinder::FindNode(const std::string& vpod,
                                             const std::string& node) const {
  for (const auto& [slot, candidate] : model_.nodes) {
    if (candidate.name != node) continue;
    IdSet ids;
    for (const auto& [index, accelerator] : candidate.accelerators) ids.insert(accelerator->id);
    if (!ids.empty()) return ids;
    return RefuseVpod(Reason::kNotFound, vpod, "{} has no accelerators; {}", node,
                      FreeList(model_));
  }
  return RefuseVpod(Reason::kNotFound, vpod, "node {} is unknown; see `ualctl node list`",
                    Quoted(node));
}

absl::StatusOr<IdSet> MemberFinder::Find(const std::string& vpod, const MemberList& list) {
  ASSIGN_OR_RETURN(IdSet found, FindSingles(vpod, list));
  for (const std::string& node : list.nodes) {
    ASSIGN_OR_RETURN(IdSet ids, FindNode(vpod, node));
    found.merge(ids);
  }
  return found;
}

absl::StatusOr<IdSet> MemberFinder::FindAmong(const VpodRecord& vpod, const MemberList& list) {
  if (list.empty()) return RefuseVpod(Reason::kInvalidRequest, vpod.name, "name the accelerators");
  ASSIGN_OR_RETURN(IdSet found, FindSingles(vpod.name, list));
  for (AcceleratorId id : found) {
    if (!vpod.members.contains(id)) {
      return NotAMember(vpod, fmt::format("accelerator {} is not in it", id));
    }
  }
  for (const std::string& node : list.nodes) {
    ASSIGN_OR_RETURN(IdSet ids, FindNode(vpod.name, node));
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
                      id, Quoted(accelerator.vpod->record.name), FreeList(model));
  }
  const std::string why =
      IsFit(accelerator) ? WhyUnsuited(model, vpod, *accelerator.node) : WhyUnfit(accelerator);
  if (why.empty()) return absl::OkStatus();
  return RefuseVpod(Reason::kAcceleratorUnavailable, vpod.name, "accelerator {} {}; {}", id, why,
                    FreeList(model));
}

absl::StatusOr<IdSet> ChooseJoiners(const Model& model, const VpodRecord& vpod, IdSet pool,
                                    size_t count) {
  const bool whole_nodes = model.settings.whole_nodes;
  const bool narrowed = std::erase_if(pool, [&, offered = pool](AcceleratorId id) {
                          const Node& node = *model.accelerators.at(id).node;
                          return !WhyUnsuited(model, vpod, node).empty() ||
                                 (whole_nodes && IsShared(node, offered, vpod));
                        }) > 0;
  if (pool.size() < count) {
    return RefuseVpod(Reason::kNotEnoughFree, vpod.name,
                      "needs {}{} accelerators, but only {} are free{}; ask for fewer; {}", count,
                      vpod.members.empty() ? "" : " more", pool.size(),
                      narrowed ? " on nodes that it may use" : "",
                      pool.empty() ? FreeList(model) : "free: " + FormatIds(pool));
  }
  std::set<NodeSlot> own_nodes;
  for (AcceleratorId id : vpod.members) own_nodes.insert(model.accelerators.at(id).node->slot);
  std::vector<Placeable> candidates;
  for (AcceleratorId id : pool) {
    const Accelerator& accelerator = model.accelerators.at(id);
    const Node& node = *accelerator.node;
    candidates.push_back({id, node.slot,
                          whole_nodes ? CountDeadLinks(node, pool) : CountDeadLinks(accelerator),
                          own_nodes.contains(node.slot)});
  }
  return Place(std::move(candidates), count);
}

}  // namespace ualink
