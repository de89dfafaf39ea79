// SPDX-License-Identifier: Apache-2.0
#pragma once

// Plans restore, adopt and reset, which replace the whole state. None of these changes anything.

#include <vector>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

absl::StatusOr<Plan> PlanChange(const Model& model, const RestoreState& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const AdoptRack& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const ResetRack& request);

// What adopting the rack would do to the state's vPods.
std::vector<Difference> CompareWithRack(const Model& model);

}  // namespace ualink
