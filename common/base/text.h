// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ualink {

// Debian's Abseil has a string_view of its own, which does not convert to the standard one.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

// One line of printable ASCII: every other byte becomes \xNN. Applying it twice changes nothing.
std::string Printable(std::string_view text);

// Untrusted text for use in a message: printable, in double quotes, and cut if very long.
std::string Quoted(std::string_view text);

// "1 link", "2 links".
std::string Counted(size_t count, std::string_view noun);

// 1 to 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit: what a
// host name, a Kubernetes label value and a Slurm block name all accept.
bool IsValidName(std::string_view name);
inline constexpr std::string_view kNameRule =
    "use 1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

}  // namespace ualink

// A status formats as its message.
template <>
struct fmt::formatter<absl::Status> : fmt::formatter<std::string_view> {
  auto format(const absl::Status& status, fmt::format_context& context) const {
    return formatter<std::string_view>::format(ualink::ToStd(status.message()), context);
  }
};
