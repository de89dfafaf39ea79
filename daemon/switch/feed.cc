// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/feed.h"

#include <fmt/format.h>

#include <utility>

namespace ualink::switchd {

void ChangeFeed::Push(std::shared_ptr<const ChangeBatch> batch) {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) return;
  // The backlog before this batch, so that one large Set does not end a reader that keeps up.
  if (backlog_ > kMaxBacklog) {
    batches_.clear();
    closed_ = absl::ResourceExhaustedError(fmt::format(
        "the subscriber fell more than {} changes behind; subscribe again", kMaxBacklog));
  } else {
    backlog_ += batch->items.size();
    batches_.push_back(std::move(batch));
  }
  ready_.notify_one();
}

void ChangeFeed::Close(absl::Status reason) {
  const std::lock_guard lock(mutex_);
  closed_ = std::move(reason);
  ready_.notify_one();
}

void ChangeFeed::Wait(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  ready_.wait_until(lock, deadline, [this] { return !batches_.empty() || !closed_.ok(); });
}

absl::StatusOr<ChangeBatches> ChangeFeed::Take() {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) return closed_;
  backlog_ = 0;
  return std::exchange(batches_, {});
}

}  // namespace ualink::switchd
