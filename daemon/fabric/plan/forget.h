// SPDX-License-Identifier: Apache-2.0
#pragma once

// Removes parts that are gone for good.

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// Changes nothing. `part` is the one that the request names.
absl::StatusOr<Plan> PlanChange(const Model& model, const ForgetPart& request, PartId part);

// Does to the model what the plan has done to the store.
void Forget(Model& model, PartId part);

}  // namespace ualink
