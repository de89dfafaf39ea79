// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string_view>

namespace ualink {

// What may stand around and between the items of a list of hosts or IDs.
inline constexpr std::string_view kListSpace = " \t\r\n";
inline constexpr std::string_view kListSeparators = ", \t\r\n";

}  // namespace ualink
