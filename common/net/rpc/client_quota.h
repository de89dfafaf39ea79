// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>

#include "common/net/rpc/rules.h"

namespace ualink::rpc {

using Clock = std::chrono::steady_clock;

// A rate limiter. Unused tokens accumulate for at most kBurst. Thread-safe.
class TokenBucket {
 public:
  static constexpr std::chrono::seconds kBurst{10};

  explicit TokenBucket(int per_second)
      : each_(Clock::duration(std::chrono::seconds(1)) / per_second) {}

  // Takes one, if there is one.
  bool TryTake(Clock::time_point now = Clock::now());
  // Takes them in any case, and says how long to wait to be within the rate again.
  Clock::duration Take(size_t count, Clock::time_point now = Clock::now());
  bool IsFull(Clock::time_point now = Clock::now());

 private:
  const Clock::duration each_;
  std::mutex mutex_;
  Clock::time_point full_at_ = Clock::time_point::min();
};

// Keeps one peer's refusals from filling the log.
class LogRateLimiter {
 public:
  // False for a repeat within a minute, and past one a second.
  bool ShouldLog(const std::string& text);

 private:
  TokenBucket bucket_{1};
  std::mutex mutex_;
  std::string last_;
  Clock::time_point last_at_;
};

// What one identity is using of one listener.
struct ClientQuota {
  explicit ClientQuota(Role role)
      : limits(LimitsOf(role)), calls(limits.calls_per_second), frames(limits.frames_per_second) {}

  const Limits& limits;
  TokenBucket calls;
  TokenBucket frames;
  TokenBucket messages{kNodeMessagesPerSecond};
  std::atomic<int> calls_in_progress = 0;
  std::atomic<int> waits_in_progress = 0;
  LogRateLimiter log_limiter;
  std::mutex reading;
  std::mutex changing;
};

}  // namespace ualink::rpc
