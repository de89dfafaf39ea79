// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/vpod_spec.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "common/domain/host_list.h"
#include "common/domain/id_list.h"
#include "common/domain/ids.h"

namespace ualink::ctl {
namespace {

bool IsGuid(const std::string& word) {
  constexpr size_t kDigits = 16;
  return absl::StartsWithIgnoreCase(word, "0x") ||
         (word.size() == kDigits && std::ranges::all_of(word, absl::ascii_isxdigit));
}

// Tells ["a", "b"] and [a, b] from a host list such as [1-2]n[3-4].
bool IsArray(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') &&
         text[text.find_first_not_of("0123456789-, \t\r\n", 1)] != ']';
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseNames(std::string_view text) {
  text = ToStd(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (IsArray(text)) text = text.substr(1, text.size() - 2);
  std::string list(text);
  std::ranges::replace(list, '"', ' ');
  ASSIGN_OR_RETURN(std::vector<std::string> names, ExpandHostList(list, kMaxMemberNames));
  if (names.empty()) return absl::InvalidArgumentError("it names nothing; give at least one");
  return names;
}

absl::StatusOr<Members> ParseMembers(std::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<std::string> words, ParseNames(text));
  Members members;
  std::vector<std::string> ids;
  for (const std::string& word : words) {
    (IsGuid(word)                   ? members.guids
     : absl::ascii_isalpha(word[0]) ? members.nodes
                                    : ids)
        .push_back(word);
  }
  if (ids.empty()) return members;
  members.id_items = ids.size();
  // Where it is all IDs, the commas tell "1, -3" from "1 - 3".
  const std::string joined = fmt::to_string(fmt::join(ids, ","));
  const bool plain = ids.size() == words.size() && text.find('"') == text.npos;
  ASSIGN_OR_RETURN(members.ids, ParseIdList(plain ? text : joined));
  return members;
}

absl::StatusOr<Floor> ParseFloor(std::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(ToAbsl(text));
  if (absl::EqualsIgnoreCase(rest, "none")) return Floor();

  Floor floor;
  bool valid = false;
  if (const size_t slash = rest.find('/'); slash != rest.npos) {
    valid = absl::SimpleAtoi(rest.substr(0, slash), &floor.numerator) &&
            absl::SimpleAtoi(rest.substr(slash + 1), &floor.denominator) && floor.denominator > 0;
  } else {
    const double whole = absl::ConsumeSuffix(&rest, "%") ? 100 : 1;
    double share = 0;
    if (absl::SimpleAtod(rest, &share) && share >= 0 && share <= whole) {
      const double steps = share / whole * kMaxFloorDenominator;
      floor = {static_cast<uint32_t>(std::lround(steps)), kMaxFloorDenominator};
      valid = std::abs(steps - floor.numerator) < 1e-6;
    }
  }
  if (valid) {
    const uint32_t common = std::gcd(floor.numerator, floor.denominator);
    floor = {floor.numerator / common, floor.denominator / common};
    if (floor.numerator <= floor.denominator && floor.denominator <= kMaxFloorDenominator) {
      return floor;
    }
  }
  return absl::InvalidArgumentError(
      "write a share of at most 1, no finer than 0.0001, as 5/6, 80% or 0.8, or write none");
}

}  // namespace ualink::ctl
