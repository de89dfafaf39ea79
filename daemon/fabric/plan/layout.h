// SPDX-License-Identifier: Apache-2.0
#pragma once

// Checks what callers ask of the vPods. None of these changes anything.

#include "absl/status/statusor.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

struct Model;

// `tests` are the request's, looked up.
absl::StatusOr<Plan> PlanChange(const Model& model, const CreateVpod& request,
                                std::map<PartId, PartName> tests);
absl::StatusOr<Plan> PlanChange(const Model& model, const DeleteVpod& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const AddMembers& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const RemoveMembers& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const MoveMembers& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const UpdateVpod& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const RotateKey& request);
absl::StatusOr<Plan> PlanChange(const Model& model, const ApplyLayout& request);

}  // namespace ualink
