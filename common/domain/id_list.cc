// SPDX-License-Identifier: Apache-2.0
#include "common/domain/id_list.h"

#include <algorithm>
#include <bitset>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_bitmap.h"
#include "common/domain/list_syntax.h"

namespace ualink {
namespace {

absl::Status Expected(std::string_view rest) {
  return absl::InvalidArgumentError(fmt::format("expected an ID at {}; write a list such as 0-7,12",
                                                rest.empty() ? "the end" : Quoted(rest)));
}

std::string_view TakeAny(std::string_view& rest, std::string_view characters) {
  std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
  rest.remove_prefix(taken.size());
  return taken;
}

absl::StatusOr<uint32_t> TakeId(std::string_view& rest) {
  std::string_view digits = TakeAny(rest, "0123456789");
  if (digits.empty()) return Expected(rest);
  uint32_t id = 0;
  if (!absl::SimpleAtoi(ToAbsl(digits), &id) || id >= kMaxAccelerators) {
    return absl::InvalidArgumentError(
        fmt::format("ID {:.40} is too large; use IDs from 0 to {}", digits, kMaxAccelerators - 1));
  }
  return id;
}

absl::Status TakeRange(std::string_view& rest, IdBitmap& ids) {
  ASSIGN_OR_RETURN(const uint32_t first, TakeId(rest));
  uint32_t last = first;
  TakeAny(rest, kListSpace);
  if (rest.starts_with('-')) {
    rest.remove_prefix(1);
    TakeAny(rest, kListSpace);
    ASSIGN_OR_RETURN(last, TakeId(rest));
  }
  // Not taken as the range the other way round: "16-2" is more likely "16-23" cut short.
  if (last < first) {
    return absl::InvalidArgumentError(
        fmt::format("range {}-{} runs backwards; write the lower ID first", first, last));
  }
  for (uint32_t id = first; id <= last; ++id) ids.set(id);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> ParseIdList(std::string_view text) {
  std::string_view rest = ToStd(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);

  IdBitmap seen;
  TakeAny(rest, kListSeparators);
  do {
    RETURN_IF_ERROR(TakeRange(rest, seen));
    TakeAny(rest, kListSeparators);
  } while (!rest.empty());

  return IdsOf(seen);
}

std::string FormatIdList(std::span<const uint32_t> ids) {
  std::vector<uint32_t> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);

  std::string text;
  for (size_t i = 0; i < sorted.size(); ++i) {
    const uint32_t first = sorted[i];
    while (i + 1 < sorted.size() && sorted[i + 1] - sorted[i] <= 1) ++i;
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (sorted[i] != first) text += fmt::format("-{}", sorted[i]);
  }
  return text;
}

}  // namespace ualink
