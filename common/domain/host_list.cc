// SPDX-License-Identifier: Apache-2.0
#include "common/domain/host_list.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/list_syntax.h"

namespace ualink {
namespace {

constexpr std::string_view kEndsText = "[], \t\r\n";

struct Range {
  uint64_t first = 0;
  uint64_t last = 0;
  size_t width = 0;
};

// Plain text, and the bracket that follows it.
struct Segment {
  std::string_view prefix;
  std::vector<Range> ranges;
};

// "r[1-2]n[3,5]-ib" is two segments and the suffix "-ib".
struct Item {
  std::vector<Segment> segments;
  std::string_view suffix;
};

std::string_view Take(std::string_view& rest, size_t length) {
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(taken.size());
  return taken;
}

// Reads a list into items, and counts their names without making any.
class Parser {
 public:
  Parser(std::string_view text, size_t max_names)
      : rest_(text), max_names_(max_names), names_left_(max_names) {}

  absl::StatusOr<std::vector<Item>> TakeItems() {
    std::vector<Item> items;
    for (Skip(kListSeparators); !rest_.empty(); Skip(kListSeparators)) {
      RETURN_IF_ERROR(TakeItem(items.emplace_back()));
    }
    return items;
  }

 private:
  absl::Status TakeItem(Item& item) {
    if (names_left_ == 0) return TooMany();
    const std::string_view start = rest_;
    size_t names = 1;
    size_t longest = 0;
    while (true) {
      item.suffix = Take(rest_, rest_.find_first_of(kEndsText));
      if ((longest += item.suffix.size()) > kMaxHostNameBytes) {
        return absl::InvalidArgumentError(
            fmt::format("the name at {} is longer than the limit of {} bytes; check the commas",
                        Quoted(start), kMaxHostNameBytes));
      }
      if (!Consume('[')) break;
      ASSIGN_OR_RETURN(std::vector<Range> ranges, TakeBracket(names_left_ / names));
      size_t numbers = 0;
      size_t widest = 0;
      for (const Range& range : ranges) {
        numbers += range.last - range.first + 1;
        widest = std::max({widest, range.width, std::to_string(range.last).size()});
      }
      names *= numbers;
      longest += widest;
      item.segments.push_back({item.suffix, std::move(ranges)});
    }
    if (rest_.starts_with(']')) return Expected("a name");
    names_left_ -= names;
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Range>> TakeBracket(size_t numbers_left) {
    std::vector<Range> ranges;
    Skip(kListSeparators);
    do {
      ASSIGN_OR_RETURN(const Range range, TakeRange());
      if (range.last - range.first >= numbers_left) return TooMany();
      numbers_left -= range.last - range.first + 1;
      ranges.push_back(range);
      Skip(kListSeparators);
      if (rest_.empty()) return Expected("]");
    } while (!Consume(']'));
    return ranges;
  }

  absl::StatusOr<Range> TakeRange() {
    Range range;
    const size_t before = rest_.size();
    ASSIGN_OR_RETURN(range.first, TakeNumber());
    range.width = before - rest_.size();
    range.last = range.first;
    Skip(kListSpace);
    if (!Consume('-')) return range;
    Skip(kListSpace);
    ASSIGN_OR_RETURN(range.last, TakeNumber());
    if (range.first <= range.last) return range;
    return absl::InvalidArgumentError(fmt::format(
        "range {}-{} runs backwards; write the lower number first", range.first, range.last));
  }

  absl::StatusOr<uint64_t> TakeNumber() {
    const std::string_view digits = Skip("0123456789");
    if (digits.empty()) return Expected("a number");
    uint64_t number = 0;
    if (absl::SimpleAtoi(ToAbsl(digits), &number)) return number;
    return absl::InvalidArgumentError(
        fmt::format("number {} is too large; check the commas", Quoted(digits)));
  }

  std::string_view Skip(std::string_view characters) {
    return Take(rest_, rest_.find_first_not_of(characters));
  }
  bool Consume(char wanted) { return !Take(rest_, rest_.starts_with(wanted) ? 1 : 0).empty(); }

  absl::Status Expected(std::string_view what) const {
    return absl::InvalidArgumentError(
        fmt::format("expected {} at {}; write a list such as gpu[01-04,07],gpu12", what,
                    rest_.empty() ? "the end" : Quoted(rest_)));
  }
  absl::Status TooMany() const {
    return absl::InvalidArgumentError(
        fmt::format("it has more than the limit of {} names; name each once", max_names_));
  }

  std::string_view rest_;
  size_t max_names_;
  size_t names_left_;
};

std::vector<std::string> Expand(const Item& item) {
  std::vector<std::string> names = {""};
  for (const Segment& segment : item.segments) {
    for (const std::string& stem : std::exchange(names, {})) {
      for (const Range& range : segment.ranges) {
        for (uint64_t i = 0; i <= range.last - range.first; ++i) {
          names.push_back(
              fmt::format("{}{}{:0{}}", stem, segment.prefix, range.first + i, range.width));
        }
      }
    }
  }
  for (std::string& name : names) name += item.suffix;
  return names;
}

// "node07" is "node" and "07". A number that Slurm could not hold stays in the stem.
struct NumberedName {
  explicit NumberedName(std::string_view name) : stem(name) {
    constexpr size_t kMaxDigits = 9;
    const size_t split = name.find_last_not_of("0123456789") + 1;
    if (split == 0 || name.size() - split > kMaxDigits) return;
    stem = name.substr(0, split);
    digits = name.substr(split);
  }

  bool SharesStem(const NumberedName& other) const {
    return !digits.empty() && !other.digits.empty() && stem == other.stem;
  }
  bool Follows(const NumberedName& other) const {
    return digits == fmt::format("{:0{}}", std::stoul(other.digits) + 1, other.digits.size());
  }

  std::string stem;
  std::string digits;
};

std::string FormatRanges(std::span<const NumberedName> names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t first = i;
    while (i + 1 < names.size() && names[i + 1].Follows(names[i])) ++i;
    text += (first > 0 ? "," : "") + names[first].digits;
    if (i > first) text += "-" + names[i].digits;
  }
  return text;
}

std::string Fold(std::span<const std::string> names, bool for_people) {
  std::vector<NumberedName> split(names.begin(), names.end());
  for (NumberedName& name : split) {
    if (for_people && name.digits.size() > 1 && name.digits[0] == '0') name.digits.clear();
  }
  std::vector<std::string> parts;
  for (size_t i = 0, end = 0; i < split.size(); i = end) {
    for (end = i + 1; end < split.size() && split[end].SharesStem(split[i]);) ++end;
    const std::span run = std::span(split).subspan(i, end - i);
    if (run.size() < (for_people ? 3U : 2U)) {
      std::ranges::copy(names.subspan(i, run.size()), std::back_inserter(parts));
      continue;
    }
    if (for_people) std::ranges::sort(run, {}, [](auto& name) { return std::stoul(name.digits); });
    parts.push_back(fmt::format("{}[{}]", run[0].stem, FormatRanges(run)));
  }
  return fmt::to_string(fmt::join(parts, for_people ? ", " : ","));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandHostList(std::string_view text, size_t max_names) {
  ASSIGN_OR_RETURN(const std::vector<Item> items, Parser(text, max_names).TakeItems());
  std::vector<std::string> names;
  for (const Item& item : items) std::ranges::move(Expand(item), std::back_inserter(names));
  return names;
}

std::string FormatHostList(std::span<const std::string> names) {
  return Fold(names, /*for_people=*/false);
}

std::string FoldNames(const std::vector<std::string>& names) {
  return Fold(names, /*for_people=*/true);
}

}  // namespace ualink
