// SPDX-License-Identifier: Apache-2.0
#pragma once

// Who may have what: tenants' own vPods, their quotas and nodes, and whole nodes.

#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/model.h"
#include "daemon/fabric/requests.h"

namespace ualink {

// The request as the tenant may make it. Another's vPod is not found.
absl::StatusOr<Request> Confine(const Model& model, Request request, const std::string& tenant);

// The refusal, without what it says of others.
absl::Status TellTenant(const Model& model, const absl::Status& refusal);

// Why the node is not for this tenant's vPods, or for those without one; empty if it is.
std::string WhyReserved(const Model& model, const Node& node, const std::string& tenant);

// Refuses a plan that exceeds a quota or splits a node, unless that was so before.
absl::Status CheckTenancy(const Model& model, const Plan& plan);

}  // namespace ualink
