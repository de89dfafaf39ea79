// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace ualink::perf {

// The whole text as a decimal number, or nothing.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number;
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace ualink::perf
