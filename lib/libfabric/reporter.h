// SPDX-License-Identifier: Apache-2.0
// Takes each of an endpoint's completions to the queue and the counter that are bound for its kind.
#pragma once

#include <optional>

#include "lib/libfabric/completion_queue.h"
#include "lib/libfabric/counter.h"

namespace ualink::ofi {

class Reporter {
 public:
  explicit Reporter(Progressor& endpoint) : endpoint_(endpoint) {}
  ~Reporter() { Unbind(); }

  // fi_ep_bind()
  int Bind(CompletionQueue& queue, uint64_t flags);
  int Bind(Counter& counter, uint64_t flags);
  void Unbind();

  // Whether an operation with these flags gets an entry if it succeeds. `side` is FI_TRANSMIT or
  // FI_RECV.
  bool Wanted(uint64_t side, uint64_t flags) const {
    return !(selective_ & side) || flags & FI_COMPLETION;
  }

  void Complete(Completion completion, int result);
  // For what is not the end of an operation, and so is not counted.
  void Announce(const Completion& completion);

 private:
  template <typename T, size_t N>
  int BindEach(std::optional<Use<T>> (&places)[N], const uint64_t (&kinds)[N], T& object,
               uint64_t flags);

  static constexpr uint64_t kQueueKinds[] = {FI_TRANSMIT, FI_RECV};
  static constexpr uint64_t kCounterKinds[] = {FI_SEND, FI_RECV, FI_READ, FI_WRITE};

  Progressor& endpoint_;
  std::optional<Use<CompletionQueue>> queues_[std::size(kQueueKinds)];
  std::optional<Use<Counter>> counters_[std::size(kCounterKinds)];
  uint64_t selective_ = 0;
};

}  // namespace ualink::ofi
