// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink::ctl {

// "1.4TB", "600 gb", "80GiB", "512Gi" or "0". A mistake starts with `what`.
absl::StatusOr<uint64_t> ParseBytes(std::string_view what, std::string_view text);

// In decimal units: "1.4 TB".
std::string FormatBytes(uint64_t bytes);

struct Workload {
  uint64_t weights_bytes = 0;
  uint64_t kv_cache_bytes = 0;
  uint32_t tensor_parallel = 1;
  uint32_t expert_parallel = 1;

  uint64_t bytes() const { return weights_bytes + kv_cache_bytes; }
};

struct Sizing {
  // The accelerators that it takes to hold the workload.
  uint64_t for_memory = 0;
  // The fewest that divide into whole groups of both kinds, which share their accelerators.
  uint64_t multiple = 0;
  uint64_t size = 0;
};

// Group sizes are 1 to 1,024, and no amount of bytes is above what ParseBytes gives.
Sizing SizeVpod(const Workload& workload, uint64_t accelerator_bytes);

}  // namespace ualink::ctl
