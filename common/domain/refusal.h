// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"

namespace ualink {

// Why a request was refused, for programs. Each has one status code.
enum class Reason : char {
  kInvalidRequest,
  kInvalidName,
  kIdOutOfRange,
  kRequestIdReused,
  kNotFound,
  kNameTaken,
  kAcceleratorTaken,
  kAcceleratorUnavailable,
  kNotEnoughFree,
  kVpodBusy,
  kEtagMismatch,
  kStorageFailed,
  kWritesHeld,
  kNotAMember,
  kWouldCutVpod,
  kPartInUse,
  kRevisionExpired,
  kInvalidBackup,
  kDevicesMissing,
  kNotAllowed,
  kQuotaExceeded,
  kSplitsNode,
  kObserveOnly,
  kLimitExceeded,
  kNotLeader,
  kNoQuorum,
  kNeedsForce,
  kInsecure,
};

// `message` names the thing, the cause and the next step.
absl::Status Refuse(Reason reason, std::string_view message);
std::optional<Reason> ReasonOf(const absl::Status& status);

}  // namespace ualink
