// SPDX-License-Identifier: Apache-2.0
#pragma once

// What `kubectl describe resourceclaim` says of a vPod and of an accelerator.

#include "integrations/kubernetes/controller/vpods.h"

namespace ualink::dra {

// From OK, a refusal, or what is waited for.
Condition Readiness(const absl::Status& status);
Condition VpodHealth(const Rack& rack, const std::string& name);
// `rack` is null if none has the device, and `job` if its pod asks for no vPod.
DeviceStatus AcceleratorStatus(const Rack* rack, const Job* job, const Claim::Device& device,
                               const absl::Status& readiness);

}  // namespace ualink::dra
