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

  virtual absl::StatusOr<Contents> Load() = 0;
  // All or nothing, and durable when it returns.
  virtual absl::Status Commit(const Batch& batch) = 0;
  // Where it is, for messages.
  virtual std::string location() const = 0;
};

// Says that the state cannot be used, why, and what to do about it.
absl::Status Unreadable(const std::string& location, const std::string& cause);
absl::Status TooNew(const std::string& location, const std::string& evidence);

}  // namespace ualink
