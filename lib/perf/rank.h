// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <ualink/group.hpp>

#include "lib/perf/accelerator.h"
#include "lib/perf/failure.h"

namespace ualink::perf {

// The run was given up, at this rank or another, because of a failure that is reported elsewhere.
class CalledOff : public Failure {
 public:
  CalledOff() : Failure("the all-reduce was broken off") {}
};

// One accelerator's part in checked all-reduces (sums of floats), on a thread or a host of its own.
// The floats are such that a sum in any order but the ranks' has other bits.
class Rank {
 public:
  struct Outcome {
    uint64_t rounds = 0;
    std::chrono::nanoseconds reducing{};
    uint64_t digest = 0;  // Of the first round's result.
    ualink_group_info group = {};
  };

  // `count` is the vector's length.
  Rank(const Accelerator& accelerator, size_t index, size_t ranks, size_t count,
       ualink_reducer reducer);

  // About what a rank of that many floats takes.
  static size_t MemoryBytes(size_t count);
  Handle handle() const { return group_.handle(); }

  // Joins the group by the next rank's handle. Then fills, reduces and checks until any rank
  // `wants_to_stop` after that many rounds. Throws Failure, or CalledOff soon after `give_up`.
  Outcome Run(Handle next, const std::atomic<bool>& give_up,
              const std::function<bool(uint64_t)>& wants_to_stop);

 private:
  // Also a barrier, which keeps the other ranks' filling and checking out of the time.
  bool AnyWantsToStop(bool stop);
  void Fill(uint64_t round);
  void Check(uint64_t round) const;

  std::string name_;
  size_t ranks_;
  Group group_;
  // The vectors repeat these, from a place that moves with the round.
  std::vector<float> terms_;
  std::vector<float> sums_;
  std::vector<float> input_;
  std::vector<float> output_;
};

}  // namespace ualink::perf
