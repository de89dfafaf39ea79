// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/store.h"

#include <fmt/format.h>

namespace ualink {

bool IsLeadershipError(const absl::Status& status) {
  return absl::IsUnknown(status) || absl::IsAborted(status) || absl::IsUnavailable(status);
}

absl::Status Unreadable(const std::string& location, const std::string& cause) {
  return absl::DataLossError(fmt::format(
      "{}: the state cannot be read ({}) and was left as it is; put a good copy in its place",
      location, cause));
}

absl::Status TooNew(const std::string& location, const std::string& evidence) {
  return absl::FailedPreconditionError(fmt::format(
      "{}: a newer ualfmd wrote this state ({}), so it was left as it is; run that version",
      location, evidence));
}

}  // namespace ualink
