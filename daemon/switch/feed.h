// SPDX-License-Identifier: Apache-2.0
//
// Passes changes from the switch to its gNMI subscribers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/gnmi/schema.h"

namespace ualink::switchd {

// Changes that were seen together. No value is in it twice.
struct ChangeBatch {
  struct Item {
    oc::Field field;
    oc::Keys keys;
    std::optional<oc::Value> value;
  };

  int64_t timestamp = 0;
  std::vector<Item> items;
};

using ChangeBatches = std::vector<std::shared_ptr<const ChangeBatch>>;

// Carries changes to one subscriber. The writer never waits: a reader that falls too far behind
// gets an error, and must subscribe again.
class ChangeFeed {
 public:
  static constexpr size_t kMaxBacklog = 65536;

  void Push(std::shared_ptr<const ChangeBatch> batch);
  // Makes this and every later Take() fail with `reason`.
  void Close(absl::Status reason);

  // Returns once Take() has changes or an error to return, or at `deadline`.
  void Wait(std::chrono::steady_clock::time_point deadline);
  absl::StatusOr<ChangeBatches> Take();

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  ChangeBatches batches_;
  size_t backlog_ = 0;
  absl::Status closed_;
};

}  // namespace ualink::switchd
