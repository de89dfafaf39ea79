// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "lab/uallab/parts.h"
#include "sim/rack.h"

namespace ualink::lab {

// Puts new hardware in the place of nodes or switches. A stale spare comes from another rack: it
// has a higher term than any here, and tables that join all of its ports in one vPod.
absl::Status Replace(const Rack& rack, const std::vector<Part>& parts, bool stale);

}  // namespace ualink::lab
