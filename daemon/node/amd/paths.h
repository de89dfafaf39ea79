// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <vector>

#include "daemon/node/amd/settings.h"

namespace ualink::amd {

struct StationPort {
  PortSettings settings;
  bool carrier = false;
};

// A station has as many paths to each peer as it has ports, and the hardware spreads traffic over
// all paths of all stations. So a path can be moved only within its station, and never left out.
struct StationPaths {
  // For each peer, which of the station's ports each path takes.
  std::vector<std::vector<size_t>> by_peer;
  // A peer has no port that it should be sent on, and its paths take the least bad ones.
  bool lacks_a_port = false;
};

StationPaths ChoosePaths(std::span<const StationPort> ports, std::span<const AcceleratorId> peers);

}  // namespace ualink::amd
