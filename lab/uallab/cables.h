// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sim/rack.h"

namespace ualink::lab {

// The group of every network device that is a cable's end, as `ip link set group` takes it.
inline constexpr int kPortGroup = 1;

// Rack::Cables, as they are plugged in now.
std::vector<Rack::Cable> Cables(const Rack& rack);

// Exchanges the switch ends of two links, named as in "12/3".
absl::Status SwapCables(const Rack& rack, const std::string& first, const std::string& second);
// Plugs each cable in where the rack file has it.
absl::Status UnswapCables(const Rack& rack);

absl::Status SetMtu(const Rack& rack, int bytes);

}  // namespace ualink::lab
