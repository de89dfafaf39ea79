// SPDX-License-Identifier: Apache-2.0
#include "common/domain/refusal.h"

#include <string>

#include "common/base/text.h"

namespace ualink {
namespace {

constexpr char kPayloadKey[] = "ualink/reason";

absl::StatusCode CodeOf(Reason reason) {
  switch (reason) {
    case Reason::kInvalidRequest:
    case Reason::kInvalidName:
    case Reason::kIdOutOfRange:
    case Reason::kRequestIdReused:
    case Reason::kInvalidBackup:
      return absl::StatusCode::kInvalidArgument;
    case Reason::kNotFound:
      return absl::StatusCode::kNotFound;
    case Reason::kNameTaken:
      return absl::StatusCode::kAlreadyExists;
    case Reason::kAcceleratorTaken:
    case Reason::kAcceleratorUnavailable:
    case Reason::kVpodBusy:
    case Reason::kWritesHeld:
    case Reason::kNotAMember:
    case Reason::kWouldCutVpod:
    case Reason::kPartInUse:
    case Reason::kDevicesMissing:
    case Reason::kSplitsNode:
    case Reason::kObserveOnly:
    case Reason::kNeedsForce:
    case Reason::kInsecure:
      return absl::StatusCode::kFailedPrecondition;
    case Reason::kNotEnoughFree:
    case Reason::kQuotaExceeded:
    case Reason::kLimitExceeded:
      return absl::StatusCode::kResourceExhausted;
    case Reason::kEtagMismatch:
      return absl::StatusCode::kAborted;
    case Reason::kRevisionExpired:
      return absl::StatusCode::kOutOfRange;
    case Reason::kNotAllowed:
      return absl::StatusCode::kPermissionDenied;
    case Reason::kNotLeader:
    case Reason::kNoQuorum:
      return absl::StatusCode::kUnavailable;
    case Reason::kStorageFailed:
      break;
  }
  return absl::StatusCode::kInternal;
}

}  // namespace

absl::Status Refuse(Reason reason, std::string_view message) {
  absl::Status status(CodeOf(reason), ToAbsl(message));
  status.SetPayload(kPayloadKey, absl::Cord(std::string(1, static_cast<char>(reason))));
  return status;
}

std::optional<Reason> ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadKey);
  if (!payload) return std::nullopt;
  return static_cast<Reason>((*payload)[0]);
}

}  // namespace ualink
