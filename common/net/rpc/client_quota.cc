// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/client_quota.h"

#include <algorithm>

namespace ualink::rpc {

bool TokenBucket::TryTake(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point full_at = std::max(full_at_, now) + each_;
  if (full_at > now + kBurst) return false;
  full_at_ = full_at;
  return true;
}

Clock::duration TokenBucket::Take(size_t count, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  full_at_ = std::max(full_at_, now) + each_ * static_cast<int64_t>(count);
  return std::max(full_at_ - now - kBurst, Clock::duration::zero());
}

bool TokenBucket::IsFull(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  return full_at_ <= now;
}

bool LogRateLimiter::ShouldLog(const std::string& text) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (text == last_ && now - last_at_ < std::chrono::minutes(1)) return false;
  if (!bucket_.TryTake(now)) return false;
  last_ = text;
  last_at_ = now;
  return true;
}

}  // namespace ualink::rpc
