// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

#include "integrations/kubernetes/api/objects.h"

namespace ualink::dra {

// What a job asks for in the parameters of its shared claim.
struct JobSpec {
  // No container gets an accelerator until the pods hold this many. With 0, each joins as it comes.
  uint32_t size = 0;
  // For how long pods may hold accelerators and not start.
  std::chrono::seconds time_limit{300};
  bool encrypted = false;
  uint32_t floor_percent = 0;
};

absl::StatusOr<JobSpec> ReadJobSpec(const Claim& claim);

}  // namespace ualink::dra
