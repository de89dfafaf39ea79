// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "lab/uallab/parts.h"
#include "sim/rack.h"

namespace ualink::lab {

struct Fault {
  bool down = false;
  bool unmanaged = false;  // of a node or a switch: only its management link is cut
  // Arguments for netem, in each direction; empty for none.
  std::string to_switch;
  std::string to_node;
};

// Faults are kept by part, so that they overlap: restoring a tray does not mend a cut link in it.
using Faults = std::map<Part, Fault>;

inline constexpr char kDropEverything[] = "loss 100%";

Faults LoadFaults();
// Changes the rack from the faults that it has to `wanted`.
absl::Status ApplyFaults(const Rack& rack, const Faults& wanted);

}  // namespace ualink::lab
