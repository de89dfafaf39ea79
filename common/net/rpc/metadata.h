// SPDX-License-Identifier: Apache-2.0
#pragma once

// The API's metadata. Documentation/program/api.md and operate/high-availability.md say what each
// means.

namespace ualink::rpc {

// In a request.
inline constexpr char kAcceptStaleKey[] = "ualink-accept-stale";

// In a trailer.
inline constexpr char kReasonKey[] = "ualink-error-reason";
inline constexpr char kLeaderKey[] = "ualink-leader";
inline constexpr char kStaleKey[] = "ualink-stale";

}  // namespace ualink::rpc
