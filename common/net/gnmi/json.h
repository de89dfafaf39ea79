// SPDX-License-Identifier: Apache-2.0
//
// Subtrees to and from JSON, in gNMI's encodings JSON and JSON_IETF.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/net/gnmi/tree.h"

namespace ualink::oc {

inline constexpr int kMaxJsonDepth = 32;

// kIetf is RFC 7951: names and identities carry their module, and 64-bit numbers are strings.
enum class JsonEncoding : uint8_t { kPlain, kIetf };

// What to do with data that the schema lacks. A target must not drop part of a request; a client
// must expect a target to have more than it.
enum class Unknown : uint8_t { kRefuse, kSkip };

// The JSON of `top`, given leaves that all have a value and lie at or below it.
std::string ToJson(const Node& top, std::span<const LeafValue> leaves, JsonEncoding encoding);

// Appends the leaves in `text`, the JSON of `top` in either encoding.
absl::Status FromJson(const Location& top, std::string_view text, Unknown unknown,
                      std::vector<LeafValue>& leaves);

}  // namespace ualink::oc
