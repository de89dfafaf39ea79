// SPDX-License-Identifier: Apache-2.0
#include "common/domain/lldp_ids.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace ualink {
namespace {

constexpr size_t kMacDigits = 12;

std::string WithoutSeparators(std::string_view id) {
  std::string digits(id);
  std::erase_if(digits, [](char c) { return c == ':' || c == '-' || c == '.' || c == ' '; });
  return digits;
}

}  // namespace

bool IsMacId(std::string_view id) {
  const std::string digits = WithoutSeparators(id);
  return digits.size() == kMacDigits && std::ranges::all_of(digits, absl::ascii_isxdigit);
}

std::string CanonicalChassisId(std::string_view id) {
  std::string lower = absl::AsciiStrToLower(ToAbsl(id));
  if (!IsMacId(lower)) return lower;
  const std::string digits = WithoutSeparators(lower);
  return absl::StrJoin(absl::StrSplit(digits, absl::ByLength(2)), ":");
}

}  // namespace ualink
