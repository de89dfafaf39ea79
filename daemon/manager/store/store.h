// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace ualink {

// Durable values by key, for one manager at a time.
class Store {
 public:
  using Contents = std::map<std::string, std::string>;
  // An empty value erases the key.
  using Batch = std::map<std::string, std::optional<std::string>>;

  virtual ~Store() = default;

  // Once, before any commit.
  virtual absl::StatusOr<Contents> Load() = 0;
  // All or nothing, and durable when it returns. After an error it was not made, unless that is
  // UNKNOWN: then it may have been, and the store takes no more.
  virtual absl::Status Commit(const Batch& batch) = 0;
  // Whether the store is still this manager's: ABORTED if not, UNAVAILABLE while nobody can say.
  // It does not wait, and any thread may call it.
  virtual absl::Status Confirm() const { return absl::OkStatus(); }
  // Where it is, for messages.
  virtual std::string location() const = 0;
};

// Whether the error (ABORTED, UNAVAILABLE or UNKNOWN) means that the lead or the quorum is lost,
// and not that the state or the disk is bad.
bool IsLeadershipError(const absl::Status& status);

// Says that the state cannot be used, why, and what to do about it.
absl::Status Unreadable(const std::string& location, const std::string& cause);
absl::Status TooNew(const std::string& location, const std::string& evidence);

}  // namespace ualink
