// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "common/domain/ids.h"

namespace ualink {

using Guid = StrongId<struct GuidTag, uint64_t>;

inline std::string ToString(Guid guid) { return fmt::format("0x{:016x}", guid.value()); }

// Hexadecimal and not zero; "0x" and the colons of an EUI-64 are optional.
inline std::optional<Guid> ParseGuid(const std::string& text) {
  uint64_t value = 0;
  if (!absl::SimpleHexAtoi(absl::StrReplaceAll(text, {{":", ""}}), &value) || value == 0) {
    return std::nullopt;
  }
  return Guid(value);
}

}  // namespace ualink
