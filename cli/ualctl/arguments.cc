// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/arguments.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "common/base/text.h"

namespace ualink::ctl {

absl::Status BadArgument(std::string_view what, std::string_view text, std::string_view problem) {
  return absl::InvalidArgumentError(fmt::format("{} {}: {}", what, Quoted(text), problem));
}

absl::StatusOr<uint32_t> ParseNumber(std::string_view what, std::string_view text,
                                     uint32_t lowest) {
  uint32_t number = 0;
  const bool parsed = absl::SimpleAtoi(ToAbsl(text), &number);
  if (parsed && number >= lowest) return number;
  if (!parsed && number == std::numeric_limits<uint32_t>::max()) {
    return BadArgument(what, text, "the number is too large; check it for a typing mistake");
  }
  return BadArgument(what, text, fmt::format("give a whole number, {} or more", lowest));
}

absl::StatusOr<uint64_t> ParseRevision(std::string_view what, std::string_view text) {
  uint64_t revision = 0;
  if (absl::SimpleAtoi(ToAbsl(text), &revision)) return revision;
  return BadArgument(what, text, "give the revision of an event, or 0 for all that are kept");
}

absl::StatusOr<absl::Duration> ParseTimeout(std::string_view what, std::string_view text) {
  const std::string typed(text);
  absl::Duration timeout;
  if ((absl::ParseDuration(typed, &timeout) || absl::ParseDuration(typed + "s", &timeout)) &&
      timeout > absl::ZeroDuration() && timeout <= absl::Hours(24)) {
    return timeout;
  }
  return BadArgument(what, text, "give a number of seconds above 0 and up to 86400");
}

absl::StatusOr<std::pair<std::string, std::string>> ParseLabel(std::string_view what,
                                                               std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return BadArgument(what, text, "write KEY=VALUE, such as team=vision");
  }
  return std::pair{std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

absl::Status CheckUtf8(std::string_view what, const std::string& text) {
  try {
    nlohmann::json(text).dump();
    return absl::OkStatus();
  } catch (const nlohmann::json::type_error&) {
    return BadArgument(what, text, "it is not UTF-8; check the encoding of the terminal or script");
  }
}

}  // namespace ualink::ctl
