// SPDX-License-Identifier: Apache-2.0
// `bw`, `atomic` and `lat`: one kind of operation, timed.
#include <algorithm>
#include <bit>
#include <random>

#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "lib/collectives/failure.h"

namespace ualink::perf {
namespace {

constexpr uint64_t kMaxBytesInFlight = uint64_t{1} << 30;
constexpr size_t kMaxSamples = 10'000'000;

// Operations on `slots` separate pieces of a window, in turn, and the check of what they did.
class Workload {
 public:
  Workload(const Options& options, Operation operation, uint64_t size, uint32_t slots)
      : operation_(operation),
        size_(size),
        slots_(slots),
        connection_(options, size * slots),
        buffer_(connection_.from.device, size * slots),
        import_fd_(connection_.import.fd()),
        buffer_fd_(buffer_.fd()) {
    // Writing both sides also takes the page faults before the clock starts.
    std::span<std::byte> window = connection_.window.bytes();
    std::ranges::fill(window, std::byte{0});
    std::ranges::fill(buffer_.bytes(), std::byte{0});
    if (operation == Operation::kAdd) return;
    std::span<std::byte> source = operation == Operation::kStore ? buffer_.bytes() : window;
    std::mt19937_64 random(options.seed);
    for (size_t at = 0; at < source.size(); at += sizeof(uint64_t)) {
      uint64_t word = random() | 1;
      std::memcpy(&source[at], &word, std::min(sizeof(word), source.size() - at));
    }
  }

  const Connection& connection() const { return connection_; }

  void Fill(ualink_sqe* sqe) {
    const uint64_t offset = slot_ * size_;
    if (operation_ == Operation::kStore) {
      ualink_prep_store(sqe, import_fd_, offset, size_, buffer_fd_, offset);
    } else if (operation_ == Operation::kLoad) {
      ualink_prep_load(sqe, import_fd_, offset, size_, buffer_fd_, offset);
    } else {
      ualink_prep_atomic(sqe, import_fd_, offset, size_, UALINK_ATOMIC_ADD, 1, 0, UALINK_SQE_FETCH);
      sqe->user_data = Word(rounds_);
    }
    if (++slot_ == slots_) slot_ = 0, ++rounds_;
  }

  void Check(const ualink_cqe& cqe) const {
    if (cqe.status != UALINK_STATUS_OK) {
      throw OperationFailure(fmt::format("the {}", Name(operation_)), ualink_cqe_result(&cqe));
    }
    if (cqe.value != cqe.user_data) {
      throw Failure("wrong data: an add found {}, not {}", cqe.value, cqe.user_data);
    }
  }

  // Once all have completed.
  void CheckMemory() const {
    std::span<std::byte> window = connection_.window.bytes();
    for (uint32_t slot = 0; slot < (rounds_ ? slots_ : slot_); ++slot) {
      const uint64_t sum = Word(rounds_ + (slot < slot_));
      const void* wanted = &buffer_.bytes()[slot * size_];
      if (operation_ == Operation::kAdd) wanted = &sum;
      if (std::memcmp(&window[slot * size_], wanted, size_) != 0) {
        throw Failure("wrong data: in the {} bytes at offset {}", size_, slot * size_);
      }
    }
  }

 private:
  uint64_t Word(uint64_t count) const { return size_ == 4 ? count & 0xffffffff : count; }

  Operation operation_;
  uint64_t size_;
  uint32_t slots_;
  Connection connection_;
  Region buffer_;
  int import_fd_;
  int buffer_fd_;
  uint32_t slot_ = 0;
  uint64_t rounds_ = 0;
};

// Keeps --depth operations in flight, submitting them --batch at a time.
void Stream(const Options& options, Operation operation, uint64_t size, uint32_t slots) {
  const uint32_t batch = std::min(options.batch, options.depth);
  Workload workload(options, operation, size, slots);
  Queue queue(workload.connection().from.device, std::bit_ceil(options.depth));
  std::vector<ualink_cqe> space(options.depth);
  uint64_t operations = 0;

  Run run(options);
  for (bool over = false; !over || queue.pending() > 0; over = over || run.Over(Clock::now())) {
    if (!over && queue.pending() + batch <= options.depth) {
      for (uint32_t count = 0; count < batch; ++count) workload.Fill(queue.Next());
    }
    const uint32_t may_stay = over ? 0 : options.depth - batch;
    queue.Submit(queue.pending() - std::min(queue.pending(), may_stay));
    for (const ualink_cqe& cqe : queue.Reap(space)) workload.Check(cqe), ++operations;
    if (operations > 0) run.Announce(workload.connection().window.handle());
  }
  const double seconds = run.Elapsed();
  workload.CheckMemory();

  const double rate = static_cast<double>(operations) / seconds;
  Report(options.json,
         fmt::format("{} -> {}: {} {}s of {} bytes in {:.1f} s: {:.1f} MB/s, {:.0f} operations/s",
                     options.from, options.to, operations, Name(operation), size, seconds,
                     rate * size / 1e6, rate),
         {{"operation", Name(operation)},
          {"size", size},
          {"depth", uint64_t{options.depth}},
          {"batch", uint64_t{batch}},
          {"operations", operations},
          {"seconds", seconds},
          {"bytes_per_second", rate * size},
          {"operations_per_second", rate}});
}

}  // namespace

void Bandwidth(const Options& options) {
  const uint64_t size = options.size.value_or(64 << 10);
  if (size * options.depth > kMaxBytesInFlight) {
    throw Failure("--size times --depth is {} bytes, and the limit is 1 GiB; lower one of them",
                  size * options.depth);
  }
  Stream(options, options.operation, size, options.depth);
}

void AtomicRate(const Options& options) {
  Stream(options, Operation::kAdd, options.size.value_or(8), options.words);
}

void Latency(const Options& options) {
  const uint64_t size = options.size.value_or(8);
  Workload workload(options, options.operation, size, 1);
  Queue queue(workload.connection().from.device, 1);
  std::vector<float> samples;

  Run run(options);
  for (Clock::time_point last = Clock::now();
       samples.empty() || (!run.Over(last) && samples.size() < kMaxSamples);) {
    workload.Fill(queue.Next());
    ualink_cqe cqe;
    while (queue.Reap({&cqe, 1}).empty()) queue.Submit(1);
    const Clock::time_point now = Clock::now();
    workload.Check(cqe);
    samples.push_back(static_cast<float>(Seconds(now - last) * 1e6));
    last = now;
    run.Announce(workload.connection().window.handle());
  }
  workload.CheckMemory();

  std::ranges::sort(samples);
  auto at = [&](size_t percent) -> double { return samples[(samples.size() - 1) * percent / 100]; };
  Report(options.json,
         fmt::format("{} -> {}: {} {}s of {} bytes, round trip in us: min {:.1f}, median {:.1f}, "
                     "99% {:.1f}, max {:.1f}",
                     options.from, options.to, samples.size(), Name(options.operation), size, at(0),
                     at(50), at(99), at(100)),
         {{"operation", Name(options.operation)},
          {"size", size},
          {"operations", uint64_t{samples.size()}},
          {"min_us", at(0)},
          {"median_us", at(50)},
          {"p99_us", at(99)},
          {"max_us", at(100)}});
}

}  // namespace ualink::perf
