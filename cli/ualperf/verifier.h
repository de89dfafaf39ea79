// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ualink/ualink.h>

#include <array>
#include <chrono>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace ualink::perf {

// Makes random operations, and judges their completions and the window against a model. It does
// no I/O, so that tests can put a faulty fabric under it.
//
// The window is cut into lanes. Each runs one chain at a time: a few operations on overlapping
// bytes, submitted together, whose outcome the ordering rule therefore fixes. Within a chain
// whatever is written is read before it is overwritten; after it, and again before the next, the
// exporter's own view of the lane must equal the model. So no write goes unseen, nor a late repeat.
class Verifier {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kLanes = 16;
  static constexpr size_t kLongestChain = 16;
  static constexpr size_t kMaxPending = kLanes * kLongestChain;
  // The first lane takes operations of many frames; the others are small, and so cheap to compare.
  static constexpr size_t kLongLaneBytes = 96 << 10;
  static constexpr size_t kLaneBytes = 12 << 10;
  static constexpr size_t kWindowBytes = kLongLaneBytes + (kLanes - 1) * kLaneBytes;
  // Where loads land, laid out like the window, and then random bytes for stores to send.
  static constexpr size_t kBufferBytes = kWindowBytes + 2 * kLongLaneBytes;

  struct Memory {
    std::span<std::byte> window;  // as the exporter sees it
    int import_fd;
    std::span<std::byte> buffer;
    int buffer_fd;
    // Where `window` is only a copy: brings these bytes of it up to date, before they are compared.
    std::function<void(size_t offset, size_t length)> refresh;
  };

  struct Totals {
    uint64_t stores = 0;
    uint64_t loads = 0;
    uint64_t atomics = 0;
    uint64_t bytes = 0;
    Clock::duration slowest{};

    uint64_t operations() const { return stores + loads + atomics; }
  };

  Verifier(Memory memory, uint64_t seed);

  // Starts a chain in each idle lane. The entries must be submitted in order, to one queue.
  std::span<const ualink_sqe> Start(Clock::time_point now);

  // Start and these two throw Failure at the first thing that is wrong.
  void Complete(const ualink_cqe& cqe, Clock::time_point now);
  void CheckIdleLanes() const;

  size_t pending() const { return pending_; }
  const Totals& totals() const { return totals_; }

 private:
  struct Operation {
    ualink_sqe sqe;
    uint64_t value = 0;  // that the completion must hold
    uint64_t fences_before = 0;
    bool pending = true;
  };

  struct Lane {
    size_t start = 0;
    size_t length = 0;
    std::vector<Operation> chain;
    std::vector<std::byte> loaded;  // what the chain's buffered load must bring, between margins
    size_t pending = 0;
    Clock::time_point started;
  };

  struct Range {
    size_t offset;
    size_t length;
  };

  uint64_t Below(uint64_t limit) { return random_() % limit; }
  size_t RandomLength(size_t most);
  Range RandomRangeOver(const Lane& lane, size_t offset);

  Operation& Add(Lane& lane);
  void AddStore(Lane& lane, Range range);
  void AddLoad(Lane& lane, Range range, bool may_be_buffered);
  void AddAtomic(Lane& lane, Range word, bool fetch);
  void AddDataChain(Lane& lane);
  void AddAtomicChain(Lane& lane);

  void CheckOperation(const Lane& lane, const Operation& operation, const ualink_cqe& cqe) const;
  void CheckFences(const Operation& operation) const;
  void CheckLane(const Lane& lane, const char* when) const;

  Memory memory_;
  std::mt19937_64 random_;
  std::vector<std::byte> model_;
  std::array<Lane, kLanes> lanes_;
  std::vector<ualink_sqe> batch_;
  uint64_t serial_ = 0;
  uint64_t fences_ = 0;
  uint64_t fences_passed_ = 0;
  size_t pending_ = 0;
  Totals totals_;
};

// The word after an atomic operation of `width` bytes.
uint64_t ApplyAtomic(ualink_atomic_op op, size_t width, uint64_t word, ualink_sqe_atomic operands);

}  // namespace ualink::perf
