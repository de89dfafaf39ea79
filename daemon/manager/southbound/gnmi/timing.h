// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

namespace ualink::switches {

struct Timing {
  // A switch that has been quiet this long is asked whether it is still there.
  std::chrono::milliseconds probe_after{5'000};
  // It is lost if it then says nothing at all for this long.
  std::chrono::milliseconds answer_within{15'000};
  // For a Set, and for reading the whole state.
  std::chrono::milliseconds work_within{120'000};
  std::chrono::milliseconds first_retry{100};
  std::chrono::milliseconds longest_retry{2'000};
  // For what a switch cannot send as it changes: when idle, and while a write is awaited.
  std::chrono::milliseconds poll_every{2'000};
  std::chrono::milliseconds confirm_every{100};
};

}  // namespace ualink::switches
