// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sim/rack.h"

namespace ualink::lab {

// The smallest things that can break are links ("12/3"), switches and nodes, by name.
using Part = std::string;

Part LinkPart(const Rack& rack, const Rack::Cable& cable);

// The parts that make up a link, station, switch, tray or node. "all" is every switch, since
// every link passes one.
absl::StatusOr<std::vector<Part>> FindParts(const Rack& rack, const std::string& kind,
                                            const std::string& name);

}  // namespace ualink::lab
