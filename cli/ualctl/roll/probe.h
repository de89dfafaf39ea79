// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "cli/ualctl/roll/part.h"

namespace ualink::ctl {

// Of a part's sound links. Those that are in neither count were not probed.
struct PartProbe {
  uint32_t passed = 0;
  // They lost probes, or their node sent none.
  uint32_t failed = 0;
  // What is wrong with one of those, or else why none could be probed.
  std::string detail;
};

// Only members of a vPod can be probed, so this goes through the vPods that have links on the part.
// If there is none, it makes one of free accelerators for the moment, as `accept` does.
absl::StatusOr<PartProbe> ProbePart(Client& client, const PartState& state);

}  // namespace ualink::ctl
