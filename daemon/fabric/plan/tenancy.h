// SPDX-License-Identifier: Apache-2.0
#pragma once

// Who may have what: tenants' own vPods, their quotas and nodes, and whole nodes.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/change_set.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// Checks that the tenant may make the request, and makes it the owner of a new vPod. Another
// tenant's vPod is reported as not found.
absl::StatusOr<Request> RestrictToTenant(const Model& model, Request request,
                                         const std::string& tenant);

// Replaces refusals that would reveal something about other tenants.
absl::StatusOr<Plan> RedactForTenant(const Model& model, const std::string& tenant,
                                     absl::StatusOr<Plan> plan);

// Why the node is not for this tenant's vPods, or for those without one; empty if it is. A node is
// a tenant's if the configuration lists it, or if that tenant was the last to have it.
std::string WhyReserved(const Model& model, const Node& node, const std::string& tenant);

// Whether any tenant may have had the node, so that only its record keeps it from the next.
bool PassesBetweenTenants(const Model& model, const Node& node);

// The tenant whose nodes the vPod may use; empty for the nodes of none. A vPod that tests nodes
// belongs to no tenant, but stays among the nodes of the one that has those.
std::string TenantOnNodes(const Model& model, const VpodRecord& vpod);

// The tenants that have a vPod on each node, once a change set is applied. Whoever can use one of a
// node's accelerators can reach the others, so a node has one tenant, or only vPods of none.
class NodeTenants {
 public:
  NodeTenants(const Model& model, const VpodChangeSet& changes);

  // As WhyReserved(), and also if another has a vPod there.
  std::string WhyNotFor(const Node& node, const std::string& tenant) const;

 private:
  const Model& model_;
  std::map<NodeSlot, std::set<std::string>> tenants_;
};

// Those that the configuration lists, and those that still have a vPod or a node.
ViewMap<std::string, TenantUsage> ViewTenants(const Model& model);

// The names in the tenants' lists of nodes that do not mean exactly one node.
std::vector<DeviceCondition> FindUnmatchedNodes(const Model& model);

// Refuses a plan that exceeds a quota, or splits or shares a node, unless that was so before.
absl::Status CheckTenancy(const Model& model, const VpodChangeSet& changes, const Plan& plan);

absl::StatusOr<Plan> PlanChange(const Model& model, const ReclaimNode& request);

}  // namespace ualink
