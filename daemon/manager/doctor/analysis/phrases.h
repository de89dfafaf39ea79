// SPDX-License-Identifier: Apache-2.0
// Formats lists and shares for the text of findings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ualink::doctor {

// "a", "a and b", "a, b and c", and for many "a, b, c and 9 more".
std::string JoinWords(const std::vector<std::string>& words, std::string_view conjunction = "and");

// "2.1%"
std::string Percent(double part, double whole);

}  // namespace ualink::doctor
