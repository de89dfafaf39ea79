// SPDX-License-Identifier: Apache-2.0
// A ring all-reduce (sum of floats), with one thread for each accelerator.
#include <atomic>
#include <barrier>
#include <future>

#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "lib/collectives/failure.h"
#include "lib/collectives/ring.h"

namespace ualink::perf {
namespace {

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
    ranks.emplace_back(Accelerator(name), ranks.size(), count, size / sizeof(float));
  }
  for (size_t index = 0; index < count; ++index) {
    ranks[index].Connect(ranks[(index + 1) % count].window().handle());
  }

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
