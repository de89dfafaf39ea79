// SPDX-License-Identifier: Apache-2.0
#pragma once

// What follows a domain's prefix in etcd. Documentation/reference/manager.md says what each holds.

namespace ualink::etcd::keys {

inline constexpr char kManagers[] = "managers/";
inline constexpr char kLeader[] = "leader";
inline constexpr char kSuccessor[] = "heir";  // The candidate that a handover names.
inline constexpr char kHead[] = "head";
inline constexpr char kRecords[] = "records/";
inline constexpr char kParts[] = "parts/";
inline constexpr char kStaged[] = "staged/";
inline constexpr char kStagedCount[] = "staged/count";
// Before each of the history's keys. It sorts last, so that the mirror can leave them out.
inline constexpr char kUnmirrored[] = "~";

}  // namespace ualink::etcd::keys
