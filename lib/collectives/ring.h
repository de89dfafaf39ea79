// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <optional>

#include "lib/collectives/accelerator.h"

namespace ualink::perf {

// One accelerator's part in a ring all-reduce (sum of floats). Each rank runs Fill, Reduce and
// Check for each round, on a thread or a host of its own. A failure throws.
//
// A rank's window is a count of arrived steps, a flag for Barrier, the vector, and an inbox laid
// out like the vector. Each step lands on bytes of its own, and no rank ends a round before all
// have emptied their inboxes, so a fast rank overwrites nothing and the rounds need no barrier.
class Rank {
 public:
  // `count` is the vector's length, and at least `ranks`.
  Rank(Accelerator accelerator, size_t index, size_t ranks, size_t count);

  static size_t WindowBytes(size_t count);
  const Window& window() const { return window_; }
  // Takes the window of the next rank.
  void Connect(Handle next) { next_ = accelerator_.Open(next); }
  bool next_is_local() const { return (next_->properties() & UALINK_IMPORT_LOCAL) != 0; }

  void Fill(uint64_t round);
  // Returns early once `failed` is set.
  void Reduce(const std::atomic<bool>& failed);
  void Check(uint64_t round) const;
  // Between two rounds: waits for every rank to get there. True at all of them if any gave `stop`,
  // and once `failed` is set.
  bool Barrier(bool stop, const std::atomic<bool>& failed);

 private:
  float* floats() const;
  size_t Start(size_t chunk) const { return count_ * chunk / ranks_; }
  void Send(size_t chunk, bool to_inbox);
  // Counts a step at the next rank, after whatever is in the queue has landed there.
  void FinishStep();
  bool AwaitStep(const std::atomic<bool>& failed);

  size_t index_;
  size_t ranks_;
  size_t count_;
  Accelerator accelerator_;
  Window window_;
  Queue queue_;
  std::optional<Import> next_;
  uint64_t steps_ = 0;
};

}  // namespace ualink::perf
