// SPDX-License-Identifier: Apache-2.0
//
// A sensor's values, from the text that a switch gives.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

namespace ualink::switches {

// Modules pad these with blanks, and switches have words for "none".
inline std::string ParseLabel(const std::string& text) {
  const std::string label(absl::StripAsciiWhitespace(text));
  return label == "N/A" || label == "None" ? "" : label;
}

inline std::optional<float> ParseReading(const std::string& text) {
  float number = 0;
  if (!absl::SimpleAtof(text, &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

// In dBm. A dark lane may read minus infinity, and counts as the least that a module can measure.
inline std::optional<float> ParsePower(const std::string& text) {
  constexpr float kDark = -40;
  return text == "-inf" ? kDark : ParseReading(text);
}

inline void KeepLowest(std::optional<float>& kept, std::optional<float> value) {
  if (value) kept = std::min(kept.value_or(*value), *value);
}

inline void KeepHighest(std::optional<float>& kept, std::optional<float> value) {
  if (value) kept = std::max(kept.value_or(*value), *value);
}

}  // namespace ualink::switches
