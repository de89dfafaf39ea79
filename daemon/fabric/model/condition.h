// SPDX-License-Identifier: Apache-2.0
#pragma once

// Why a device, or the manager itself, is not as it should be. Programs read the code. The words
// are for people, and may change.

#include <span>
#include <string>

#include "common/domain/timing.h"

namespace ualink {

enum class DeviceKind { kNode, kSwitch };

// In the order of the API's, which describes each.
enum class ConditionCode {
  kAwaited,
  kUnconfirmed,
  kAwaitsLinks,
  kRefusesWrites,
  kWriteOverdue,
  kSuperseded,
  kUnreachable,
  kShutDown,
  kAcceleratorMissing,
  kOtherDomain,
  kOtherProfile,
  kDuplicate,
  kMisconfigured,
  kUnsupported,
  kForeignConfiguration,
  kUnverifiedLinks,
  kDeviceWarning,
  kStateRestored,
  kStateConflict,
  kStoreFailed,
  kStoreFilling,
};

struct Explanation {
  ConditionCode code = ConditionCode::kUnconfirmed;
  std::string cause;
  std::string next_step;  // Empty if there is no particular one.

  std::string Text() const { return next_step.empty() ? cause : cause + "; " + next_step; }
  // The device answers, and does not do as it is told.
  bool IsWriteFailure() const {
    return code == ConditionCode::kRefusesWrites || code == ConditionCode::kWriteOverdue ||
           code == ConditionCode::kSuperseded;
  }
  bool operator==(const Explanation&) const = default;
};

struct DeviceCondition {
  DeviceKind kind = DeviceKind::kNode;
  std::string name;
  Explanation why;
  Time since;  // Since when the device has had this code, as far as this manager has seen.

  bool operator==(const DeviceCondition&) const = default;
};

// Sets `since`: a condition that is among the `earlier` keeps its time, and any other begins now.
void DateConditions(std::span<DeviceCondition> conditions, std::span<const DeviceCondition> earlier,
                    Time now);

}  // namespace ualink
