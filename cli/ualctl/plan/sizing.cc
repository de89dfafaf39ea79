// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/plan/sizing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/ualctl/arguments.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr double kMaxBytes = 1e18;

uint64_t DivideUp(uint64_t amount, uint64_t by) { return (amount + by - 1) / by; }

}  // namespace

absl::StatusOr<uint64_t> ParseBytes(std::string_view what, std::string_view text) {
  const auto refuse = [&](std::string_view problem) { return BadArgument(what, text, problem); };
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (lower.find(',') != std::string::npos) {
    return refuse("a comma could mark decimals or thousands; write 1.4TB or 1400GB");
  }
  const size_t split = std::min(lower.find_first_not_of("0123456789."), lower.size());
  absl::string_view unit = absl::StripAsciiWhitespace(absl::string_view(lower).substr(split));
  double number = 0;
  if (!absl::SimpleAtod(lower.substr(0, split), &number)) {
    return refuse("not an amount of memory; write it like 1.4TB, 600GB or 80GiB");
  }
  if (unit.empty()) {
    if (number == 0) return 0;
    return refuse("has no unit; add one, such as GB or TB");
  }
  if (unit == "b") {
    return refuse(
        "looks like a count of parameters; multiply it by the bytes of each, as 70B at 16 bits is "
        "140GB");
  }
  for (const char* ending : {"bytes", "byte", "b"}) {
    if (absl::ConsumeSuffix(&unit, ending)) break;
  }
  const double base = absl::ConsumeSuffix(&unit, "i") ? 1024 : 1000;
  const size_t power = unit.size() == 1 ? std::string_view("kmgtp").find(unit[0]) + 1 : 0;
  if (power == 0) return refuse("unknown unit; use MB, GB, TB or PB, or MiB, GiB, TiB or PiB");
  const double bytes = number * std::pow(base, static_cast<double>(power));
  if (bytes > kMaxBytes) return refuse("above the limit of 1000PB; check the unit");
  return static_cast<uint64_t>(std::llround(bytes));
}

std::string FormatBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  return fmt::format("{:.5g} {}", amount, kUnits[unit]);
}

Sizing SizeVpod(const Workload& workload, uint64_t accelerator_bytes) {
  Sizing sizing{.for_memory = DivideUp(workload.bytes(), accelerator_bytes),
                .multiple = std::lcm(workload.tensor_parallel, workload.expert_parallel)};
  sizing.size = DivideUp(sizing.for_memory, sizing.multiple) * sizing.multiple;
  return sizing;
}

}  // namespace ualink::ctl
