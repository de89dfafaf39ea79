// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink {

// Keys that start with this are the history's. They are never loaded, and are read when asked for.
inline constexpr std::string_view kHistoryPrefix = "history/";

struct StoreUsage {
  uint64_t bytes = 0;
  uint64_t quota = 0;
};

// Durable values by key, for one manager at a time.
class Store {
 public:
  using Contents = std::map<std::string, std::string>;
  // An empty value erases the key.
  using Batch = std::map<std::string, std::optional<std::string>>;

  static constexpr int kRecordsInRead = 32;

  virtual ~Store() = default;

  // All but the history. Once, before any commit.
  virtual absl::StatusOr<Contents> Load() = 0;
  // The history's first kRecordsInRead records from the key `from`, and before `end`. Any thread
  // may call it.
  virtual absl::StatusOr<Contents> ReadHistory(const std::string& from,
                                               const std::string& end) const = 0;
  // All or nothing, and durable when it returns. After an error it was not made, unless that is
  // UNKNOWN: then it may have been, and the store takes no more.
  virtual absl::Status Commit(const Batch& batch) = 0;
  // Whether the store is still this manager's: ABORTED if not, UNAVAILABLE while nobody can say.
  // It does not wait, and any thread may call it.
  virtual absl::Status Confirm() const { return absl::OkStatus(); }
  // Nothing if it has no quota, or that is not known. It does not wait, and any thread may call it.
  virtual std::optional<StoreUsage> usage() const { return std::nullopt; }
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
