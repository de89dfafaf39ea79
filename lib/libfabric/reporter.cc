// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/reporter.h"

namespace ualink::ofi {

template <typename T, size_t N>
int Reporter::BindEach(std::optional<Use<T>> (&places)[N], const uint64_t (&kinds)[N], T& object,
                       uint64_t flags) {
  for (size_t i = 0; i < N; ++i) {
    if (flags & kinds[i] && places[i]) return -FI_EINVAL;
  }
  for (size_t i = 0; i < N; ++i) {
    if (!(flags & kinds[i])) continue;
    object.waiter().Add(endpoint_);
    places[i].emplace(object);
  }
  return 0;
}

int Reporter::Bind(CompletionQueue& queue, uint64_t flags) {
  if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) return -FI_EBADFLAGS;
  const int result = BindEach(queues_, kQueueKinds, queue, flags);
  if (result == 0 && flags & FI_SELECTIVE_COMPLETION) selective_ |= flags;
  return result;
}

int Reporter::Bind(Counter& counter, uint64_t flags) {
  // The flags for peers' accesses are accepted, and without FI_RMA_EVENT count nothing.
  if (flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)) {
    return -FI_EBADFLAGS;
  }
  return BindEach(counters_, kCounterKinds, counter, flags);
}

void Reporter::Unbind() {
  const auto unbind = [&](auto& places) {
    for (auto& place : places) {
      if (place) (*place)->waiter().Remove(endpoint_);
      place.reset();
    }
  };
  unbind(queues_);
  unbind(counters_);
}

void Reporter::Complete(Completion completion, int result) {
  completion.result = result;
  for (size_t i = 0; i < std::size(kCounterKinds); ++i) {
    if (completion.entry.flags & kCounterKinds[i] && counters_[i]) {
      (*counters_[i])->Count(result != 0);
    }
  }
  Announce(completion);
}

void Reporter::Announce(const Completion& completion) {
  const auto& queue = queues_[completion.entry.flags & (FI_RECV | FI_REMOTE_WRITE) ? 1 : 0];
  if (queue && (completion.wanted || completion.result != 0)) (*queue)->Push(completion);
}

}  // namespace ualink::ofi
