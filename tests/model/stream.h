// SPDX-License-Identifier: Apache-2.0
// Programs for the model's hosts.
#pragma once

#include <span>

#include "tests/model/network.h"

namespace ualink::model {

// Where a queue is, and whose window it has imported.
struct Route {
  unsigned from = 0, to = 1;
  unsigned queue = 0;  // its index on the host
};

// A queue that has imported its peer's window. Closed when it goes.
class Queue {
 public:
  using Handler = std::function<void(const model_op&)>;

  // Runs the network until the import is answered. `completed` may submit.
  Queue(Network& network, Route route, unsigned depth, Handler completed);
  Queue(const Queue&) = delete;
  ~Queue() { model_queue_close(queue_); }

  void Submit(std::span<const model_op> ops) { model_queue_submit(queue_, ops.data(), ops.size()); }
  void Submit(const model_op& op) { Submit({&op, 1}); }

 private:
  Network& network_;
  Handler completed_;
  model_queue* queue_;
};

struct Load {
  ualink_opcode opcode = UALINK_OP_STORE;
  size_t bytes = 64 << 10;
  unsigned depth = 64;
  size_t offset = 0;  // each operation in flight has its own part of the window, from here on
};

// Keeps a number of loads or stores in flight. Throws if one fails.
class Stream {
 public:
  Stream(Network& network, Route route, const Load& load = {});

  void Start();
  // The figures cover the time from this call on.
  void Measure();
  int64_t completions() const { return completions_; }
  double Gigabits() const;
  Time MeanLatency() const { return total_latency_ / std::max<int64_t>(completions_, 1); }
  // The longest time in which the oldest operation in flight stayed the same.
  Time LongestStall() const { return std::max(longest_stall_, network_.now() - advanced_at_); }

 private:
  struct InFlight {
    Time submitted_at;
    bool done = false;
  };

  model_op Next(uint64_t offset);
  void Complete(const model_op& op);

  Network& network_;
  const Load load_;
  std::vector<uint8_t> buffer_;
  Queue queue_;
  std::deque<InFlight> in_flight_;
  uint64_t oldest_ = 0;
  int64_t completions_ = 0;
  Time measured_from_{}, advanced_at_{}, longest_stall_{}, total_latency_{};
};

}  // namespace ualink::model
