// SPDX-License-Identifier: Apache-2.0
//
// Checks a peer's values against the schema. Both encodings come through here.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "daemon/gnmi/schema.h"

namespace ualink::oc {

inline constexpr size_t kMaxStringBytes = 4096;
inline constexpr uint64_t kMaxVlanId = 4094;

// Decimal digits, with no sign, space or leading zero.
std::optional<uint64_t> ParseNumber(std::string_view text);

// `scalar` as the type of `leaf` holds it, or nothing if it does not fit. A number may come as
// text, which is how JSON carries the large ones.
std::optional<Value> Conform(const Node& leaf, Value scalar);

// Adds an element of a VLAN list: an ID, or a range such as "10..20". False if it is neither.
bool AppendVlans(const Value& element, std::vector<uint64_t>& vlans);

// "PATH: problem", as INVALID_ARGUMENT.
absl::Status InvalidAt(const Location& location, std::string_view problem);
// Says what the leaf at `location` takes.
absl::Status WrongType(const Location& location);

}  // namespace ualink::oc
