// SPDX-License-Identifier: Apache-2.0
//
// Checks a peer's values against the schema. Both encodings come through here.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/net/gnmi/tree.h"

namespace ualink::oc {

inline constexpr size_t kMaxStringBytes = 4096;
inline constexpr uint64_t kMaxVlanId = 4094;

// Decimal digits, with no sign, space or leading zero.
std::optional<uint64_t> ParseNumber(std::string_view text);

// Adds an element of a VLAN list: an ID, or a range such as "10..20". False if it is neither.
bool AppendVlans(const Value& element, std::vector<uint64_t>& vlans);

// "PATH: problem", as INVALID_ARGUMENT.
absl::Status InvalidAt(const Location& location, std::string_view problem);

// Appends the leaf at `at`. If `value` is absent or has the wrong type, the error names the right
// type. A number may come as text, which is how JSON carries the large ones.
absl::Status AppendLeaf(const Location& at, std::optional<Value> value,
                        std::vector<LeafValue>& leaves);

}  // namespace ualink::oc
