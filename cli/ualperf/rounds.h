// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>

#include "lib/collectives/ring.h"

namespace ualink::perf {

struct Timing {
  uint64_t rounds = 0;
  std::chrono::nanoseconds reducing{};
};

// One rank's rounds of fill, reduce and check, until `wants_to_stop` is true at any rank of the
// ring or `failed` is set. A barrier keeps the other ranks' filling and checking out of the time.
inline Timing RunRounds(Rank& rank, const std::atomic<bool>& failed,
                        const std::function<bool()>& wants_to_stop) {
  Timing timing;
  for (bool stop = false;; stop = wants_to_stop()) {
    rank.Fill(timing.rounds);
    if (rank.Barrier(stop, failed)) return timing;
    const auto began = std::chrono::steady_clock::now();
    rank.Reduce(failed);
    timing.reducing += std::chrono::steady_clock::now() - began;
    if (failed) return timing;
    rank.Check(timing.rounds++);
  }
}

}  // namespace ualink::perf
