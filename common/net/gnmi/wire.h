// SPDX-License-Identifier: Apache-2.0
//
// Paths and values to and from gNMI's messages.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/gnmi/json.h"
#include "common/net/gnmi/tree.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::oc {

// The most "..." elements in one path. Each costs a walk of the schema.
inline constexpr int kMaxEllipses = 2;

// Joins a prefix and a path. UNIMPLEMENTED if their origin is not OpenConfig.
absl::StatusOr<Path> DecodePath(const gnmi::Path& prefix, const gnmi::Path& path);
// The nodes that a path in a notification names. It names none if it has another origin, or lies
// outside the schema: a target may have more data than we know of.
absl::StatusOr<std::vector<Location>> Locate(const gnmi::Path& prefix, const gnmi::Path& path);
void EncodePath(const Path& path, gnmi::Path& out);
void EncodePath(const Location& location, gnmi::Path& out);

// Appends the leaves that `value` holds: one for a scalar, any number for JSON.
absl::Status DecodeValue(const Location& at, const gnmi::TypedValue& value, Unknown unknown,
                         std::vector<LeafValue>& leaves);

// The leaves that a notification updates, less those that are unknown or ill-formed.
std::vector<LeafValue> ReadableLeaves(const gnmi::Notification& notification);

// Adds `leaves`, which lie at or below `top`: as one update in JSON or JSON_IETF, and as one for
// each leaf in PROTO.
void EncodeUpdates(const Location& top, std::span<const LeafValue> leaves, gnmi::Encoding encoding,
                   google::protobuf::RepeatedPtrField<gnmi::Update>& out);

}  // namespace ualink::oc
