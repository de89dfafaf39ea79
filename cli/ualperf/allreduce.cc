// SPDX-License-Identifier: Apache-2.0
// A ring all-reduce (sum of floats), with one thread for each accelerator.
#include <atomic>
#include <barrier>
#include <future>

#include "cli/ualperf/failure.h"
#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"

namespace ualink::perf {
namespace {

// How often a waiting rank looks whether another has failed.
constexpr uint64_t kPollNanoseconds = 200'000'000;

// A rank's window is a count of arrived steps, the vector, and an inbox laid out like the vector.
// Each step of one all-reduce lands on bytes of its own, so a fast rank overwrites nothing.
class Rank {
 public:
  Rank(const std::string& name, size_t index, size_t ranks, size_t count)
      : index_(index),
        ranks_(ranks),
        count_(count),
        accelerator_(name),
        window_(accelerator_.Export(kHeaderBytes + 2 * count * sizeof(float))),
        queue_(accelerator_.device, 4) {}

  void Connect(const Rank& next) { next_ = accelerator_.Open(next.window_.handle()); }
  const Window& window() const { return window_; }

  void Fill(uint64_t round) {
    for (size_t i = 0; i < count_; ++i) floats()[i] = static_cast<float>(Base(i, round) + index_);
  }

  void Reduce(const std::atomic<bool>& failed) {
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

  void Check(uint64_t round) const {
    const size_t indices = ranks_ * (ranks_ - 1) / 2;
    for (size_t i = 0; i < count_; ++i) {
      const auto wanted = static_cast<float>(Base(i, round) * ranks_ + indices);
      if (floats()[i] == wanted) continue;
      throw Failure("wrong data: element {} on accelerator {} is {}, not {}", i, accelerator_.name,
                    floats()[i], wanted);
    }
  }

 private:
  static constexpr size_t kHeaderBytes = 64;

  // Whole numbers small enough that a float holds every sum exactly.
  static uint64_t Base(size_t element, uint64_t round) { return 1 + (element + round * 7) % 4093; }

  float* floats() const { return reinterpret_cast<float*>(&window_.bytes()[kHeaderBytes]); }
  size_t Start(size_t chunk) const { return count_ * chunk / ranks_; }

  void Send(size_t chunk, bool to_inbox) {
    const size_t offset = kHeaderBytes + Start(chunk) * sizeof(float);
    const size_t length = (Start(chunk + 1) - Start(chunk)) * sizeof(float);
    ualink_prep_store(queue_.Next(), next_->fd(), offset + (to_inbox ? count_ * sizeof(float) : 0),
                      length, window_.fd(), offset);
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

  bool AwaitStep(const std::atomic<bool>& failed) {
    std::atomic_ref arrived(*reinterpret_cast<uint64_t*>(window_.bytes().data()));
    while (arrived.load(std::memory_order_acquire) == steps_) {
      if (failed) return false;
      window_.Wait(0, 8, steps_, kPollNanoseconds);
    }
    ++steps_;
    return true;
  }

  size_t index_;
  size_t ranks_;
  size_t count_;
  Accelerator accelerator_;
  Window window_;
  Queue queue_;
  std::optional<Import> next_;
  uint64_t steps_ = 0;
};

struct Timing {
  uint64_t rounds = 0;
  Clock::duration reducing{};
};

// Rounds of fill, reduce and check. Only the time between the barriers around Reduce counts.
Timing RunRounds(std::vector<Rank>& ranks, Run& run) {
  Timing timing;
  std::atomic<bool> failed = false;
  std::atomic<bool> over = false;
  Clock::time_point began;
  std::barrier filled(std::ssize(ranks), [&]() noexcept { began = Clock::now(); });
  std::barrier reduced(std::ssize(ranks), [&]() noexcept {
    const Clock::time_point now = Clock::now();
    timing.reducing += now - began;
    ++timing.rounds;
    over = failed || run.Over(now);
  });

  auto work = [&](Rank& rank) {
    try {
      for (uint64_t round = 0; !over; ++round) {
        rank.Fill(round);
        filled.arrive_and_wait();
        rank.Reduce(failed);
        reduced.arrive_and_wait();
        if (!failed) rank.Check(round);
        if (&rank == &ranks.front()) run.Announce(rank.window().handle());
      }
    } catch (...) {
      failed = true;
      filled.arrive_and_drop();
      reduced.arrive_and_drop();
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  for (Rank& rank : ranks) threads.push_back(std::async(std::launch::async, work, std::ref(rank)));
  for (std::future<void>& thread : threads) thread.get();
  return timing;
}

}  // namespace

void AllReduce(const Options& options) {
  const uint64_t size = options.size.value_or(1 << 20);
  const uint64_t count = options.accelerators.size();
  std::vector<Rank> ranks;
  for (const std::string& name : options.accelerators) {
    ranks.emplace_back(name, ranks.size(), count, size / sizeof(float));
  }
  for (size_t index = 0; index < count; ++index) ranks[index].Connect(ranks[(index + 1) % count]);

  Run run(options);
  const Timing timing = RunRounds(ranks, run);
  const double seconds = Seconds(timing.reducing) / timing.rounds;
  const double algorithm = size / seconds;
  const double bus = algorithm * 2 * (count - 1) / count;
  Report(options.json,
         fmt::format("{} all-reduces of {} bytes on {} accelerators, all correct: {:.0f} us each, "
                     "algorithm bandwidth {:.1f} MB/s, bus bandwidth {:.1f} MB/s",
                     timing.rounds, size, count, seconds * 1e6, algorithm / 1e6, bus / 1e6),
         {{"ranks", count},
          {"size", size},
          {"iterations", timing.rounds},
          {"time_us", seconds * 1e6},
          {"algorithm_bytes_per_second", algorithm},
          {"bus_bytes_per_second", bus}});
}

}  // namespace ualink::perf
