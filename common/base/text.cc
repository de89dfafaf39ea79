// SPDX-License-Identifier: Apache-2.0
#include "common/base/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace ualink {

std::string Printable(std::string_view text) {
  std::string printable;
  printable.reserve(text.size());
  for (unsigned char byte : text) {
    if (absl::ascii_isprint(byte)) {
      printable += static_cast<char>(byte);
    } else {
      printable += fmt::format("\\x{:02x}", byte);
    }
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 128;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool IsValidName(std::string_view name) {
  auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= 63 && absl::ascii_isalnum(name.front()) &&
         absl::ascii_isalnum(name.back()) && std::all_of(name.begin(), name.end(), allowed);
}

}  // namespace ualink
