// SPDX-License-Identifier: Apache-2.0
#pragma once

// Plans drains, which take the traffic off a part before it is serviced.

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// Neither changes anything. `part` is the one that the request names.
absl::StatusOr<Plan> PlanChange(const Model& model, const DrainPart& request, PartId part);
absl::StatusOr<Plan> PlanChange(const Model& model, const UndrainPart& request, PartId part);

// Takes a stored plan's drains into the model.
void ApplyDrains(Model& model, const Plan& plan);

}  // namespace ualink
