// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "sim/simulated_rack.h"

namespace ualink {

// A way for one accelerator to reach another's memory, going by the devices' tables alone.
struct Path {
  int from;
  int to;
  int switch_index;
  VpodId vpod;  // In whose name the target accepts it.
  // The sender's own configuration has it use this path. One that cheats can use them all.
  bool in_use;
  int from_port;
  int to_port;
};

std::vector<Path> FindPaths(const SimulatedRack& devices);

}  // namespace ualink
