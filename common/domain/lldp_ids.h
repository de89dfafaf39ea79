// SPDX-License-Identifier: Apache-2.0
#pragma once

// LLDP carries identities as bytes, and each maker prints them in its own way.

#include <cstddef>
#include <string>
#include <string_view>

namespace ualink {

// An agent reports at most so many neighbours of one port.
inline constexpr size_t kMaxNeighbors = 8;

// Whether the ID is twelve hex digits, in either case, with any of ':', '-', '.' or ' ' between.
bool IsMacId(std::string_view id);

// The one spelling in which chassis IDs are compared and stored: lower case, and a MAC address as
// 00:1b:21:aa:bb:cc.
std::string CanonicalChassisId(std::string_view id);

}  // namespace ualink
