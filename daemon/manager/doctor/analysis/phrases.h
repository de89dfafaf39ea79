// SPDX-License-Identifier: Apache-2.0
// Formats counts and lists for the text of findings.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ualink::doctor {

// "1 link", "2 links".
std::string Pluralize(size_t count, std::string_view noun);

// "a", "a and b", "a, b and c", and for many "a, b, c and 9 more".
std::string JoinWords(const std::vector<std::string>& words, std::string_view conjunction = "and");

// "2.1%"
std::string Percent(double part, double whole);

}  // namespace ualink::doctor
