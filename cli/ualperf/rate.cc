// SPDX-License-Identifier: Apache-2.0
// `bw`, `atomic` and `lat`: one kind of operation, timed.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>

#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

constexpr size_t kMaxSamples = 10'000'000;

void FillRandomly(std::span<std::byte> bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = random() | 1;
    std::memcpy(&bytes[at], &word, std::min(sizeof(word), bytes.size() - at));
  }
}

// Operations on `slots` separate pieces of a window, in turn, and the check of what they did.
// Workloads with different indices have different parts of the window, and different cache lines.
class alignas(64) Workload {
 public:
  Workload(Connection& connection, Operation operation, uint64_t size, uint32_t slots,
           size_t index = 0)
      : operation_(operation),
        size_(size),
        slots_(slots),
        start_(index * size * slots),
        connection_(connection),
        buffer_(connection.device(), size * slots),
        import_fd_(connection.import().fd()),
        buffer_fd_(buffer_.fd()) {
    // The source gets random bytes and the destination zeros. Writing both also takes the page
    // faults before the clock starts.
    const auto prepare_buffer = [&](bool as_source) {
      if (as_source) return FillRandomly(buffer_.bytes(), start_);
      std::ranges::fill(buffer_.bytes(), std::byte{0});
    };
    prepare_buffer(operation == Operation::kLoad);
    connection.Write(start_, buffer_.bytes());
    prepare_buffer(operation == Operation::kStore);
  }

  void Fill(ualink_sqe* sqe) {
    const uint64_t offset = slot_ * size_;
    if (operation_ == Operation::kStore) {
      ualink_prep_store(sqe, import_fd_, start_ + offset, size_, buffer_fd_, offset);
    } else if (operation_ == Operation::kLoad) {
      ualink_prep_load(sqe, import_fd_, start_ + offset, size_, buffer_fd_, offset);
    } else {
      ualink_prep_atomic(sqe, import_fd_, start_ + offset, size_, UALINK_ATOMIC_ADD, 1, 0,
                         UALINK_SQE_FETCH);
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
    std::vector<std::byte> window(size_ * slots_);
    // Loads are judged by what was put there, since reading it would take more loads.
    operation_ == Operation::kLoad ? FillRandomly(window, start_)
                                   : connection_.Read(start_, window);
    for (uint32_t slot = 0; slot < (rounds_ ? slots_ : slot_); ++slot) {
      const uint64_t sum = Word(rounds_ + (slot < slot_));
      const void* wanted = &buffer_.bytes()[slot * size_];
      if (operation_ == Operation::kAdd) wanted = &sum;
      if (std::memcmp(&window[slot * size_], wanted, size_) != 0) {
        throw Failure("wrong data: in the {} bytes at offset {}", size_, start_ + slot * size_);
      }
    }
  }

 private:
  uint64_t Word(uint64_t count) const { return size_ == 4 ? count & 0xffffffff : count; }

  Operation operation_;
  uint64_t size_;
  uint32_t slots_;
  uint64_t start_;
  Connection& connection_;
  Region buffer_;
  int import_fd_;
  int buffer_fd_;
  uint32_t slot_ = 0;
  uint64_t rounds_ = 0;
};

// Keeps `depth` operations in flight until the run is over, submitting them `batch` at a time.
// Returns how many there were. It calls `progress` once some have completed.
uint64_t Stream(Workload& workload, Queue& queue, uint32_t depth, uint32_t batch, const Run& run,
                const std::function<void()>& progress) {
  std::vector<ualink_cqe> space(depth);
  uint64_t operations = 0;
  for (bool over = false; !over || queue.pending() > 0; over = over || run.Over(Clock::now())) {
    if (!over && queue.pending() + batch <= depth) {
      for (uint32_t count = 0; count < batch; ++count) workload.Fill(queue.Next());
    }
    const uint32_t may_stay = over ? 0 : depth - batch;
    queue.Submit(queue.pending() - std::min(queue.pending(), may_stay));
    for (const ualink_cqe& cqe : queue.Reap(space)) workload.Check(cqe), ++operations;
    if (operations > 0) progress();
  }
  return operations;
}

// One stream for each of --queues, each on its own thread.
void MeasureRate(const Options& options, uint64_t size, uint32_t slots) {
  const uint32_t batch = std::min(options.batch, options.depth);
  Connection connection(options, size * slots * options.queues);
  std::vector<Workload> workloads;
  std::vector<Queue> queues;
  for (size_t index = 0; index < options.queues; ++index) {
    workloads.emplace_back(connection, options.operation, size, slots, index);
    queues.emplace_back(connection.device(), std::bit_ceil(options.depth));
  }

  std::atomic<uint64_t> total = 0;
  Run run(options);
  run.InThreads(options.queues, [&](size_t index) {
    total += Stream(workloads[index], queues[index], options.depth, batch, run, [&] {
      if (index == 0) run.Announce(connection.handle());
    });
  });
  const double seconds = run.Elapsed();
  for (const Workload& workload : workloads) workload.CheckMemory();

  const uint64_t operations = total;
  const double rate = static_cast<double>(operations) / seconds;
  connection.Report(
      options.json,
      fmt::format("{} {}s of {} bytes in {:.1f} s: {:.1f} MB/s, {:.0f} operations/s", operations,
                  Name(options.operation), size, seconds, rate * size / 1e6, rate),
      {{"operation", Name(options.operation)},
       {"size", size},
       {"depth", uint64_t{options.depth}},
       {"batch", uint64_t{batch}},
       {"queues", uint64_t{options.queues}},
       {"operations", operations},
       {"seconds", seconds},
       {"bytes_per_second", rate * size},
       {"operations_per_second", rate}});
}

}  // namespace

void Bandwidth(const Options& options) {
  const uint64_t size = options.size.value_or(64 << 10);
  if (const uint64_t bytes = size * options.depth * options.queues; bytes > kLargestSize) {
    throw Failure(
        "--size times --depth times --queues is {} bytes, and the limit is 1 GiB; lower one of "
        "them",
        bytes);
  }
  MeasureRate(options, size, options.depth);
}

void AtomicRate(const Options& options) {
  MeasureRate(options, options.size.value_or(8), options.words);
}

void Latency(const Options& options) {
  const uint64_t size = options.size.value_or(8);
  Connection connection(options, size);
  Workload workload(connection, options.operation, size, 1);
  Queue queue(connection.device(), 1);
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
    run.Announce(connection.handle());
  }
  workload.CheckMemory();

  std::ranges::sort(samples);
  auto at = [&](size_t percent) -> double { return samples[(samples.size() - 1) * percent / 100]; };
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / samples.size();
  connection.Report(options.json,
                    fmt::format("{} {}s of {} bytes, round trip in us: min {:.1f}, median {:.1f}, "
                                "mean {:.1f}, 99% {:.1f}, max {:.1f}",
                                samples.size(), Name(options.operation), size, at(0), at(50), mean,
                                at(99), at(100)),
                    {{"operation", Name(options.operation)},
                     {"size", size},
                     {"operations", uint64_t{samples.size()}},
                     {"min_us", at(0)},
                     {"median_us", at(50)},
                     {"mean_us", mean},
                     {"p99_us", at(99)},
                     {"max_us", at(100)}});
}

}  // namespace ualink::perf
