// SPDX-License-Identifier: Apache-2.0
#pragma once

// Checks what callers ask of the vPods, and turns it into records to store.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/fabric/intent.h"

namespace ualink {

struct Model;

struct CreateVpod {
  std::string name;
  // One or the other. The IDs are as the caller gave them.
  std::vector<uint32_t> accelerators;
  uint32_t size = 0;
  Labels labels;
};

struct DeleteVpod {
  std::string name;
  std::string etag;  // Not checked if empty.
  bool force = false;
};

// Neither changes anything.
absl::StatusOr<IntentChange> PlanChange(const Model& model, const CreateVpod& request);
absl::StatusOr<IntentChange> PlanChange(const Model& model, const DeleteVpod& request);

// Both differ between states, so that neither outlives a lost state directory.
std::string VpodUid(FabricId fabric, VpodId vpod);
std::string VpodEtag(FabricId fabric, const VpodRecord& record);

absl::Status NoSuchVpod(const std::string& name);

}  // namespace ualink
