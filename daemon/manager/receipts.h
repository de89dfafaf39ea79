// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/intent.h"

namespace ualink {

// Remembers the answers to the latest changes that carried a request ID.
class Receipts {
 public:
  static constexpr size_t kKept = 10'000;
  static constexpr size_t kMaxIdBytes = 128;

  explicit Receipts(std::map<std::string, Receipt> stored);

  // Checks a request ID, and gives what the methods below call it: each tenant has IDs of its own.
  static absl::StatusOr<std::string> KeyOf(const std::string& tenant, const std::string& id);

  // The first answer, if this request has been made before.
  absl::StatusOr<std::optional<std::string>> Find(const std::string& id,
                                                  const std::string& request) const;
  // Makes a receipt part of the change, so that both are stored or neither.
  void AddTo(IntentChange& change, const std::string& id, const std::string& request,
             const std::string& response) const;
  void NoteStored(const IntentChange& change);

 private:
  std::map<std::string, Receipt> by_id_;
  std::map<uint64_t, std::string> ids_by_age_;
};

}  // namespace ualink
