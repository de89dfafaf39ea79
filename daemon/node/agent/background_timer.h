// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>

#include "common/base/pause.h"

namespace ualink {

// Spaces out periodic work that can wait, such as sampling counters. A thread that wakes late is on
// a host with no CPU to spare, so its pauses grow until it wakes on time again.
class BackgroundTimer {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kLate{100};
  static constexpr int kMaxStretch = 4;

  // False if a stop is requested.
  bool Wait(Clock::duration interval, const std::stop_token& stop) {
    const Clock::time_point due = Clock::now() + Stretched(interval);
    if (!Pause(Stretched(interval), stop)) return false;
    RecordWakeUp(Clock::now() - due);
    return true;
  }

  Clock::duration Stretched(Clock::duration interval) const { return interval * stretch_; }
  void RecordWakeUp(Clock::duration delay) {
    stretch_ = std::clamp(delay > kLate ? 2 * stretch_ : stretch_ - 1, 1, kMaxStretch);
  }

 private:
  int stretch_ = 1;
};

}  // namespace ualink
