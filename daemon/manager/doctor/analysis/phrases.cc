// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/phrases.h"

#include <fmt/format.h>

namespace ualink::doctor {

std::string JoinWords(const std::vector<std::string>& words, std::string_view conjunction) {
  constexpr size_t kMost = 4;
  if (words.size() < 2) return words.empty() ? "" : words.front();
  const size_t leading = std::min(words.size(), kMost) - 1;
  return fmt::format(
      "{} {} {}", fmt::join(words.begin(), words.begin() + leading, ", "), conjunction,
      words.size() > kMost ? fmt::format("{} more", words.size() - leading) : words.back());
}

std::string Percent(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  return percent >= 10 ? fmt::format("{:.0f}%", percent) : fmt::format("{:.2g}%", percent);
}

}  // namespace ualink::doctor
