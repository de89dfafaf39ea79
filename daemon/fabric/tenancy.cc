// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/tenancy.h"

#include <algorithm>

#include "daemon/common/status_macros.h"
#include "daemon/fabric/change.h"
#include "daemon/fabric/members.h"

namespace ualink {
namespace {

absl::Status NotForTenants(const std::string& what) {
  return Refuse(Reason::kNotAllowed, fmt::format("a tenant may not {}; ask the operator", what));
}

absl::Status CheckOwner(const Model& model, const std::string& name, const std::string& tenant) {
  const Vpod* vpod = model.FindVpod(name);
  return vpod && vpod->record.tenant == tenant ? absl::OkStatus() : NoSuchVpod(name);
}

// What has yet to be given back counts too, or a tenant could put the whole rack in quarantine.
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
    if (vpod.record.tenant != tenant) continue;
    before.Add(vpod.record);
    if (!plan.change.vpods.contains(id)) after.Add(vpod.record);
  }
  for (const auto& [id, record] : plan.change.vpods) {
    if (record->tenant == tenant) after.Add(*record);
  }
  const auto quota = model.settings.tenants.find(tenant);
  const auto check = [&](size_t had, size_t has, size_t Tenant::*limit, const char* what) {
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

// Joiners were checked as they joined. This is for a vPod that is given to another tenant.
absl::Status CheckNewOwner(const Model& model, VpodId id, const VpodRecord& record) {
  const auto before = model.vpods.find(id);
  if (before == model.vpods.end() || before->second.record.tenant == record.tenant) {
    return absl::OkStatus();
  }
  for (AcceleratorId member : record.members) {
    const std::string why = WhyReserved(model, *model.accelerators.at(member).node, record.tenant);
    if (why.empty()) continue;
    return RefuseVpod(Reason::kAcceleratorUnavailable, record.name, "accelerator {} {}", member,
                      why);
  }
  return absl::OkStatus();
}

// One that no vPod could take is left out of a node without splitting it.
absl::Status CheckWhole(const Plan& plan, const VpodRecord& record, const Node& node) {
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
    if (is_member(entry) || (!taken && !IsFit(other))) continue;
    return RefuseVpod(Reason::kSplitsNode, record.name,
                      "it would have only part of {}, without accelerator {}, and this manager "
                      "gives out whole nodes; use --nodes, or a size of whole nodes",
                      node.name, other.id);
  }
  return absl::OkStatus();
}

absl::Status CheckWholeNodes(const Model& model, const Plan& plan, VpodId id) {
  const VpodRecord& record = *plan.change.vpods.at(id);
  const auto before = model.vpods.find(id);
  IdSet changed;
  std::ranges::set_symmetric_difference(
      record.members, before == model.vpods.end() ? IdSet() : before->second.record.members,
      std::inserter(changed, changed.end()));
  for (AcceleratorId member : changed) {
    RETURN_IF_ERROR(CheckWhole(plan, record, *model.accelerators.at(member).node));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Request> Confine(const Model& model, Request request, const std::string& tenant) {
  const auto confine = [&](auto& what) {
    if constexpr (requires { what.tenant; }) {
      if (!what.tenant.empty() && what.tenant != tenant) return NotForTenants("act for another");
      what.tenant = tenant;
      return absl::OkStatus();
    } else if constexpr (requires { what.name; }) {
      return CheckOwner(model, what.name, tenant);
    } else if constexpr (requires { what.source; }) {
      RETURN_IF_ERROR(CheckOwner(model, what.source, tenant));
      return CheckOwner(model, what.target, tenant);
    } else {
      return NotForTenants("change more than its own vpods");
    }
  };
  RETURN_IF_ERROR(std::visit(confine, request));
  return request;
}

absl::Status TellTenant(const Model& model, const absl::Status& refusal) {
  const std::optional<Reason> reason = ReasonOf(refusal);
  if (reason == Reason::kAcceleratorTaken || reason == Reason::kAcceleratorUnavailable) {
    return Refuse(*reason,
                  "an accelerator of those named is not for this vpod to take; " + FreeList(model));
  }
  if (reason == Reason::kWritesHeld) {
    return Refuse(*reason, "no change is possible now; ask the operator");
  }
  return refusal;
}

std::string WhyReserved(const Model& model, const Node& node, const std::string& tenant) {
  for (const auto& [name, other] : model.settings.tenants) {
    const bool listed = other.nodes.contains(node.name);
    if (listed && name != tenant) return fmt::format("is on {}, which is {}'s", node.name, name);
    if (!listed && name == tenant && !other.nodes.empty()) {
      return fmt::format("is on {}, which is not one of {}'s nodes", node.name, name);
    }
  }
  return "";
}

absl::Status CheckTenancy(const Model& model, const Plan& plan) {
  std::set<std::string> checked = {""};
  for (const auto& [id, record] : plan.change.vpods) {
    if (checked.insert(record->tenant).second) RETURN_IF_ERROR(CheckQuota(model, plan, *record));
    RETURN_IF_ERROR(CheckNewOwner(model, id, *record));
    if (model.settings.whole_nodes) RETURN_IF_ERROR(CheckWholeNodes(model, plan, id));
  }
  return absl::OkStatus();
}

}  // namespace ualink
