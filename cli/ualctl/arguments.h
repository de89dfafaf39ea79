// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace ualink::ctl {

// Parsers for single arguments. A mistake is an InvalidArgumentError that starts with `what`.

// Always decimal: "010" is ten.
absl::StatusOr<uint32_t> ParseNumber(std::string_view what, std::string_view text,
                                     uint32_t lowest = 0);

absl::StatusOr<uint64_t> ParseRevision(std::string_view what, std::string_view text);

// Seconds, such as "2.5", or a time with units, such as "500ms" or "5m".
absl::StatusOr<absl::Duration> ParseTimeout(std::string_view what, std::string_view text);

// KEY=VALUE. The value may be empty, or hold '='.
absl::StatusOr<std::pair<std::string, std::string>> ParseLabel(std::string_view what,
                                                               std::string_view text);

// The API carries only UTF-8.
absl::Status CheckUtf8(std::string_view what, const std::string& text);

// The error for any argument: `what "text": problem`.
absl::Status BadArgument(std::string_view what, std::string_view text, std::string_view problem);

}  // namespace ualink::ctl
