// SPDX-License-Identifier: Apache-2.0
#pragma once

// Turns the vPods that a caller wants into the records that get there safely.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// By name, the vPods that a request concerns. Only members, labels, floor, tenant, reduction and
// encryption count, and no accelerator is in two of them. An empty value deletes the vPod.
using VpodChangeSet = std::map<std::string, std::optional<VpodRecord>>;

// Checks who joins and who leaves. The plan has a view of each vPod in the change set.
absl::StatusOr<Plan> PlanChangeSet(const Model& model, const VpodChangeSet& changes);

// A VLAN that is not `taken`, and that no switch is known to have.
std::optional<VlanId> ChooseVlan(const Model& model, VpodId vpod, const std::set<VlanId>& taken);

}  // namespace ualink
