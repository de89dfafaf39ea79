// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <chrono>

namespace ualink::switches {

// The timeouts and intervals of a switch's driver.
struct Timing {
  // A switch that has been quiet this long is asked whether it is still there.
  std::chrono::milliseconds probe_interval{5'000};
  // It is lost if it then says nothing at all for this long.
  std::chrono::milliseconds probe_timeout{15'000};
  // For a Set, and for reading the whole state.
  std::chrono::milliseconds request_timeout{120'000};
  // A write that goes in pieces aims to finish one this often, and reports its progress after each.
  std::chrono::milliseconds piece_time{10'000};
  // The delay before reconnecting starts at the first, and doubles up to the second.
  std::chrono::milliseconds min_backoff{100};
  std::chrono::milliseconds max_backoff{2'000};
  // For tables that a switch cannot stream: normally, and while waiting for a write to show.
  std::chrono::milliseconds poll_interval{2'000};
  std::chrono::milliseconds confirm_interval{100};
};

// For a manager that waits so long for a write to be confirmed, or to show progress.
inline Timing TimingFor(std::chrono::nanoseconds device_timeout) {
  const auto timeout = std::chrono::duration_cast<std::chrono::milliseconds>(device_timeout);
  return {.request_timeout = std::max(Timing().request_timeout, timeout),
          .piece_time = timeout / 2};
}

}  // namespace ualink::switches
