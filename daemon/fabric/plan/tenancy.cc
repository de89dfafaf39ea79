// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/tenancy.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/domain/node_name.h"
#include "common/domain/scheduler_names.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/members.h"

namespace ualink {
namespace {

absl::Status NotForTenants(const std::string& what) {
  return Refuse(Reason::kNotAllowed, fmt::format("a tenant may not {}; ask the operator", what));
}

// A tenant's share of its quota. Leavers count too, or it could put the whole rack in quarantine.
struct Usage {
  IdSet accelerators;
  size_t vpods = 0;

  void Add(const VpodRecord& record) {
    accelerators.insert(record.members.begin(), record.members.end());
    accelerators.insert(record.leavers.begin(), record.leavers.end());
    vpods += record.live() || !record.leavers.empty();
  }
};

absl::Status CheckQuota(const Model& model, const Plan& plan, const VpodRecord& changed) {
  const std::string& tenant = changed.tenant;
  Usage before;
  Usage after;
  for (const auto& [id, vpod] : model.vpods) {
    if (vpod.record->tenant != tenant) continue;
    before.Add(*vpod.record);
    if (!plan.change.vpods.contains(id)) after.Add(*vpod.record);
  }
  for (const auto& [id, record] : plan.change.vpods) {
    if (record->tenant == tenant) after.Add(*record);
  }
  const auto quota = model.settings.tenants.find(tenant);
  const auto check = [&](size_t had, size_t has, size_t Tenant::* limit, const char* what) {
    if (has <= had) return absl::OkStatus();
    if (quota == model.settings.tenants.end()) {
      return RefuseVpod(Reason::kQuotaExceeded, changed.name,
                        "tenant {} has no quota; list it under tenants in the manager's file",
                        Quoted(tenant));
    }
    if (has <= quota->second.*limit) return absl::OkStatus();
    return RefuseVpod(Reason::kQuotaExceeded, changed.name,
                      "tenant {} would have {} {}, and its quota is {}; give some back first",
                      tenant, has, what, quota->second.*limit);
  };
  RETURN_IF_ERROR(check(before.accelerators.size(), after.accelerators.size(),
                        &Tenant::max_accelerators, "accelerators"));
  return check(before.vpods, after.vpods, &Tenant::max_vpods, "vpods");
}

enum class Listed { kNo, kYes, kAmbiguously };

Listed FindInList(const Model& model, const Tenant& tenant, const Node& node) {
  if (tenant.nodes.contains(node.record->name)) return Listed::kYes;
  Listed listed = Listed::kNo;
  for (const std::string& name : tenant.nodes) {
    if (!MayBeSameHost(name, node.record->name)) continue;
    const absl::StatusOr<NodeSlot> meant = model.FindNode(name);
    if (!meant.ok()) listed = Listed::kAmbiguously;
    if (meant.ok() && *meant == node.slot) return Listed::kYes;
  }
  return listed;
}

// The tenant that may have root on the node; empty if there is none.
std::string TenantOf(const Model& model, const Node& node) {
  for (const auto& [name, tenant] : model.settings.tenants) {
    if (FindInList(model, tenant, node) == Listed::kYes) return name;
  }
  return model.settings.share_nodes ? "" : node.record->tenant;
}

// Checks the members that are new to the vPod's tenant.
absl::Status CheckNodes(const Model& model, const NodeTenants& occupants, VpodId id,
                        const VpodRecord& record) {
  const auto before = model.vpods.find(id);
  const bool same_tenant =
      before != model.vpods.end() && before->second.record->tenant == record.tenant;
  const std::string tenant = TenantOnNodes(model, record);
  for (AcceleratorId member : record.members) {
    if (same_tenant && before->second.record->members.contains(member)) continue;
    const Node& node = *model.accelerators.at(member).node;
    std::string why = occupants.WhyNotFor(node, tenant);
    // A test marks no node as a tenant's, so it must not let a tenant's node reach a clean one.
    if (why.empty() && !record.tests.empty() && TenantOf(model, node) != tenant) {
      why = fmt::format("is on {}, which is not {}'s as the node under test is; test them apart",
                        node.record->name, tenant);
    }
    if (why.empty()) continue;
    return RefuseVpod(Reason::kAcceleratorUnavailable, record.name, "accelerator {} {}", member,
                      why);
  }
  return absl::OkStatus();
}

// Refuses a vPod that has only part of the node. An unusable accelerator may be left out.
absl::Status CheckWhole(const Model& model, const Plan& plan, const VpodRecord& record,
                        const Node& node) {
  const auto is_member = [&](const auto& entry) {
    return record.members.contains(entry.second->id);
  };
  if (std::ranges::none_of(node.accelerators, is_member)) return absl::OkStatus();
  for (const auto& entry : node.accelerators) {
    const Accelerator& other = *entry.second;
    // One that the plan puts into another vPod has been found fit.
    const bool taken =
        other.vpod && (!plan.change.vpods.contains(other.vpod->id) ||
                       plan.change.vpods.at(other.vpod->id)->members.contains(other.id));
    if (is_member(entry) || (!taken && !IsFit(model, other))) continue;
    return RefuseVpod(Reason::kSplitsNode, record.name,
                      "it would have only part of {}, without accelerator {}, and this manager "
                      "gives out whole nodes; use --nodes, or a size of whole nodes",
                      node.record->name, other.id);
  }
  return absl::OkStatus();
}

absl::Status CheckWholeNodes(const Model& model, const Plan& plan, VpodId id) {
  const VpodRecord& record = *plan.change.vpods.at(id);
  const auto before = model.vpods.find(id);
  IdSet changed;
  std::ranges::set_symmetric_difference(
      record.members, before == model.vpods.end() ? IdSet() : before->second.record->members,
      std::inserter(changed, changed.end()));
  for (AcceleratorId member : changed) {
    RETURN_IF_ERROR(CheckWhole(model, plan, record, *model.accelerators.at(member).node));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Request> RestrictToTenant(const Model& model, Request request,
                                         const std::string& tenant) {
  const RequestPolicy policy = PolicyOf(request);
  if (policy.who == AllowedFor::kAnyTenant) {
    CreateVpod& create = std::get<CreateVpod>(request);
    if (!create.tests.empty()) return NotForTenants("test parts");
    if (create.name == kTestVpodName) return NotForTenants("take the name of the operator's tests");
    std::string& owner = create.tenant;
    if (!owner.empty() && owner != tenant) return NotForTenants("act for another");
    owner = tenant;
    return request;
  }
  if (policy.who != AllowedFor::kOwner || policy.vpods.empty()) {
    return NotForTenants("change more than its own vpods");
  }
  for (const std::string& name : policy.vpods) {
    const Vpod* vpod = model.FindVpod(name);
    if (!vpod || vpod->record->tenant != tenant) return NoSuchVpod(name);
  }
  return request;
}

absl::StatusOr<Plan> RedactForTenant(const Model& model, const std::string& tenant,
                                     absl::StatusOr<Plan> plan) {
  std::optional<Reason> reason = ReasonOf(plan.status());
  // Not even with force may a tenant remove what others have set up.
  if (plan.ok() && std::ranges::count(plan->losses, LossKind::kForeign, &Loss::kind) > 0) {
    reason = Reason::kAcceleratorUnavailable;
  }
  if (reason == Reason::kAcceleratorTaken || reason == Reason::kAcceleratorUnavailable) {
    return Refuse(*reason, "an accelerator of those named is not for this vpod to take; " +
                               FreeList(model, tenant));
  }
  if (reason == Reason::kWritesHeld) {
    return Refuse(*reason, "no change is possible now; ask the operator");
  }
  // A finding may name other tenants' nodes.
  if (plan.ok()) {
    for (VpodView& view : plan->vpods) view.findings.clear();
  }
  return plan;
}

std::string WhyReserved(const Model& model, const Node& node, const std::string& tenant) {
  for (const auto& [name, other] : model.settings.tenants) {
    const Listed listed = FindInList(model, other, node);
    if (listed == Listed::kAmbiguously || (listed == Listed::kYes && name != tenant)) {
      return fmt::format("is on {}, which {} {}'s", node.record->name,
                         listed == Listed::kYes ? "is" : "may be", name);
    }
    if (listed == Listed::kNo && name == tenant && !other.nodes.empty()) {
      return fmt::format("is on {}, which is not one of {}'s nodes", node.record->name, name);
    }
  }
  if (model.settings.share_nodes || node.record->tenant.empty() || node.record->tenant == tenant)
    return "";
  return fmt::format(
      "is on {}, which {}'s until it is cleaned; see `ualctl node reclaim --help`",
      node.record->name,
      node.record->tenant == kUnknownTenant ? "may be any tenant" : "is " + node.record->tenant);
}

bool PassesBetweenTenants(const Model& model, const Node& node) {
  bool some_take_any = false;
  for (const auto& [name, tenant] : model.settings.tenants) {
    if (FindInList(model, tenant, node) == Listed::kYes) return false;
    some_take_any |= tenant.nodes.empty();
  }
  return some_take_any && !model.settings.share_nodes;
}

std::string TenantOnNodes(const Model& model, const VpodRecord& vpod) {
  for (const auto& [part, name] : vpod.tests) {
    const auto node = model.nodes.find(NodeSlot(part.major));
    if (part.kind == PartKind::kNode && node != model.nodes.end())
      return TenantOf(model, node->second);
  }
  return vpod.tenant;
}

NodeTenants::NodeTenants(const Model& model, const VpodChangeSet& changes) : model_(model) {
  if (model.settings.share_nodes || model.settings.tenants.empty()) return;
  const auto add = [&](const VpodRecord& record) {
    const std::string tenant = TenantOnNodes(model, record);
    for (AcceleratorId id : record.members)
      tenants_[model.accelerators.at(id).node->slot].insert(tenant);
  };
  for (const auto& [id, vpod] : model.vpods) {
    if (!changes.contains(vpod.record->name)) add(*vpod.record);
  }
  for (const auto& [name, record] : changes) {
    if (record) add(*record);
  }
}

std::string NodeTenants::WhyNotFor(const Node& node, const std::string& tenant) const {
  if (std::string why = WhyReserved(model_, node, tenant); !why.empty()) return why;
  const auto found = tenants_.find(node.slot);
  if (found == tenants_.end() || found->second.size() == found->second.count(tenant)) return "";
  return fmt::format(
      "is on {}, where somebody else has a vpod; choose another node, or set share_nodes",
      node.record->name);
}

ViewMap<std::string, TenantUsage> ViewTenants(const Model& model) {
  std::map<std::string, Usage> usages;
  for (const auto& [name, tenant] : model.settings.tenants) usages.try_emplace(name);
  for (const auto& [slot, node] : model.nodes) {
    if (!node.record->tenant.empty()) usages.try_emplace(node.record->tenant);
  }
  for (const auto& [id, vpod] : model.vpods) {
    const VpodRecord& record = *vpod.record;
    if (!record.tenant.empty() && (record.live() || !record.leavers.empty()))
      usages[record.tenant].Add(record);
  }
  ViewMap<std::string, TenantUsage> views;
  for (const auto& [name, usage] : usages) {
    TenantUsage view{.accelerators = usage.accelerators.size(), .vpods = usage.vpods};
    if (model.settings.tenants.contains(name)) view.quota = model.settings.tenants.at(name);
    views[name] = std::make_shared<const TenantUsage>(std::move(view));
  }
  return views;
}

std::vector<DeviceCondition> FindUnmatchedNodes(const Model& model) {
  std::vector<DeviceCondition> unmatched;
  for (const auto& [tenant_name, tenant] : model.settings.tenants) {
    for (const std::string& name : tenant.nodes) {
      const absl::Status found = model.FindNode(name).status();
      if (found.ok()) continue;
      unmatched.push_back({DeviceKind::kNode,
                           name,
                           {ConditionCode::kMisconfigured,
                            fmt::format("is listed for tenant {}, and matches {}", tenant_name,
                                        absl::IsNotFound(found) ? "no node" : "several nodes")}});
    }
  }
  return unmatched;
}

absl::Status CheckTenancy(const Model& model, const VpodChangeSet& changes, const Plan& plan) {
  const NodeTenants occupants(model, changes);
  std::set<std::string> checked = {""};
  for (const auto& [id, record] : plan.change.vpods) {
    if (!record->tests.empty() && !record->tenant.empty()) {
      return RefuseVpod(Reason::kInvalidRequest, record->name,
                        "tests parts that may be drained, so no tenant may have it");
    }
    if (checked.insert(record->tenant).second) RETURN_IF_ERROR(CheckQuota(model, plan, *record));
    RETURN_IF_ERROR(CheckNodes(model, occupants, id, *record));
    if (model.settings.whole_nodes) RETURN_IF_ERROR(CheckWholeNodes(model, plan, id));
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> PlanChange(const Model& model, const ReclaimNode& request) {
  ASSIGN_OR_RETURN(const NodeSlot slot, model.FindNode(request.node));
  const Node& node = model.nodes.at(slot);
  Plan plan{.fabric = *model.fabric};
  if (node.record->tenant.empty()) return plan;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (!accelerator->vpod || accelerator->vpod->record->tenant.empty()) continue;
    return Refuse(
        Reason::kPartInUse,
        fmt::format(
            "{}: cannot be reclaimed: accelerator {} is in vpod {}; remove it from there first",
            node.record->name, accelerator->id, Quoted(accelerator->vpod->record->name)));
  }
  TakeRevision(plan);
  RecordIn(plan.change, node).tenant.clear();
  plan.reclaimed = slot;
  plan.events.push_back({.kind = EventKind::kNodeReclaimed,
                         .text = fmt::format("{} is reclaimed from tenant {}", node.record->name,
                                             node.record->tenant),
                         .nodes = {node.record->name}});
  return plan;
}

}  // namespace ualink
