// SPDX-License-Identifier: Apache-2.0
#include "lib/collectives/ring.h"

#include "lib/collectives/failure.h"

namespace ualink::perf {
namespace {

// How often a waiting rank looks whether another has failed.
constexpr uint64_t kPollNanoseconds = 200'000'000;
constexpr size_t kHeaderBytes = 64;
constexpr size_t kStopOffset = 8;

// Whole numbers small enough that a float holds every sum exactly.
uint64_t Base(size_t element, uint64_t round) { return 1 + (element + round * 7) % 4093; }

}  // namespace

Rank::Rank(Accelerator accelerator, size_t index, size_t ranks, size_t count)
    : index_(index),
      ranks_(ranks),
      count_(count),
      accelerator_(std::move(accelerator)),
      window_(accelerator_.Export(WindowBytes(count))),
      queue_(accelerator_.device, 4) {}

size_t Rank::WindowBytes(size_t count) { return kHeaderBytes + 2 * count * sizeof(float); }

float* Rank::floats() const { return reinterpret_cast<float*>(&window_.bytes()[kHeaderBytes]); }

void Rank::Fill(uint64_t round) {
  for (size_t i = 0; i < count_; ++i) floats()[i] = static_cast<float>(Base(i, round) + index_);
}

void Rank::Reduce(const std::atomic<bool>& failed) {
  for (size_t step = 0; step < 2 * (ranks_ - 1); ++step) {
    const bool summing = step < ranks_ - 1;
    const size_t chunk = (index_ + 2 * ranks_ - step) % ranks_;
    Send(chunk, summing);
    if (!AwaitStep(failed)) return;
    if (!summing) continue;
    const size_t arrived = (chunk + ranks_ - 1) % ranks_;
    float* sums = floats();
    for (size_t i = Start(arrived), end = Start(arrived + 1); i < end; ++i) {
      sums[i] += sums[count_ + i];
    }
  }
}

void Rank::Check(uint64_t round) const {
  const size_t indices = ranks_ * (ranks_ - 1) / 2;
  for (size_t i = 0; i < count_; ++i) {
    const auto wanted = static_cast<float>(Base(i, round) * ranks_ + indices);
    if (floats()[i] == wanted) continue;
    throw Failure("wrong data: element {} on accelerator {} is {}, not {}", i, accelerator_.name,
                  floats()[i], wanted);
  }
}

// After n steps a rank has heard from the n before it. None can be in the next barrier meanwhile,
// because the round between them needs every rank.
bool Rank::Barrier(bool stop, const std::atomic<bool>& failed) {
  std::atomic_ref told_to_stop(window_.bytes()[kStopOffset]);
  for (size_t step = 1; step < ranks_; ++step) {
    if (stop) ualink_prep_store_inline(queue_.Next(), next_->fd(), kStopOffset, 1, &stop);
    FinishStep();
    if (!AwaitStep(failed)) return true;
    stop = stop || told_to_stop.load() != std::byte{0};
  }
  return stop;
}

void Rank::Send(size_t chunk, bool to_inbox) {
  const size_t offset = kHeaderBytes + Start(chunk) * sizeof(float);
  const size_t length = (Start(chunk + 1) - Start(chunk)) * sizeof(float);
  ualink_prep_store(queue_.Next(), next_->fd(), offset + (to_inbox ? count_ * sizeof(float) : 0),
                    length, window_.fd(), offset);
  FinishStep();
}

void Rank::FinishStep() {
  ualink_prep_fence(queue_.Next());
  ualink_prep_atomic(queue_.Next(), next_->fd(), 0, 8, UALINK_ATOMIC_ADD, 1, 0, 0);
  for (ualink_cqe space[3]; queue_.pending() > 0;) {
    queue_.Submit(queue_.pending());
    for (const ualink_cqe& cqe : queue_.Reap(space)) {
      if (cqe.status == UALINK_STATUS_OK) continue;
      throw OperationFailure("a step from accelerator " + accelerator_.name,
                             ualink_cqe_result(&cqe));
    }
  }
}

bool Rank::AwaitStep(const std::atomic<bool>& failed) {
  std::atomic_ref arrived(*reinterpret_cast<uint64_t*>(window_.bytes().data()));
  while (arrived.load(std::memory_order_acquire) == steps_) {
    if (failed) return false;
    window_.Wait(0, 8, steps_, kPollNanoseconds);
  }
  ++steps_;
  return true;
}

}  // namespace ualink::perf
