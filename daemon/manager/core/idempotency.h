// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/intent.h"

namespace ualink {

// Makes retries safe: remembers the latest changes that carried a request ID, with their responses.
// A response can have megabytes, so large ones share a budget, and the oldest are dropped to keep
// it. The ID outlives its response: a retry is then refused, and never applied a second time.
class IdempotencyCache {
 public:
  static constexpr size_t kMaxRecords = 10'000;
  static constexpr size_t kMaxIdBytes = 128;
  // A record up to this size keeps its response for as long as its ID.
  static constexpr size_t kSmallBytes = 1 << 10;
  // Budgets for larger records: per tenant (the operators count as one), and in total.
  static constexpr size_t kMaxBytesOfTenant = 8 << 20;
  static constexpr size_t kMaxBytes = 16 << 20;

  explicit IdempotencyCache(std::map<std::string, IdempotencyRecord> stored);

  // Checks a request ID, and returns the key that the methods below take. Tenants do not share IDs.
  static absl::StatusOr<std::string> KeyOf(const std::string& tenant, const std::string& id);

  // The first answer, if this request has been made before.
  absl::StatusOr<std::optional<std::string>> Find(const std::string& id,
                                                  const std::string& request) const;
  // Adds a record to the change, so that both are stored or neither.
  void AddTo(IntentChange& change, const std::string& id, const std::string& request,
             const std::string& response) const;
  void OnStored(const IntentChange& change);

  bool OverBudget() const;
  // Drops the oldest large answers of whichever tenant holds most, and gives the change that does
  // the same to the store. One call drops about kMaxBytes at most, which bounds that transaction.
  IntentChange DropAnswers();

 private:
  struct LargeAnswers {
    size_t bytes = 0;
    std::set<std::pair<uint64_t, std::string>> ids_by_age;
  };

  void Put(const std::string& id, IdempotencyRecord record);
  void Erase(const std::string& id);

  std::map<std::string, IdempotencyRecord> by_id_;
  std::map<uint64_t, std::string> ids_by_age_;
  std::map<std::string, LargeAnswers> large_by_tenant_;
};

}  // namespace ualink
