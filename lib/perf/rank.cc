// SPDX-License-Identifier: Apache-2.0
#include "lib/perf/rank.h"

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <thread>

namespace ualink::perf {
namespace {

// A prime, so that data in the wrong buffer or frame is not right by chance.
constexpr size_t kPeriod = 4093;
constexpr std::chrono::milliseconds kGiveUpInterval{200};

// One step of SplitMix64.
uint64_t Mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Any sign and fraction, and a magnitude from 1 to 16: most additions round, and no term is lost.
float Term(size_t rank, size_t place) {
  const auto bits = static_cast<uint32_t>(Mix(rank * kPeriod + place));
  return std::bit_cast<float>((bits & 0x81ffffff) + 0x3f800000);
}

// Calls `use` with each run of elements that is in one piece in the period: its first element, its
// place in the period, and its length.
template <typename Use>
void ForEachRun(size_t count, uint64_t round, Use use) {
  for (size_t first = 0, place = round * 7 % kPeriod; first < count; place = 0) {
    const size_t length = std::min(count - first, kPeriod - place);
    use(first, place, length);
    first += length;
  }
}

uint64_t Digest(const std::vector<float>& floats) {
  uint64_t digest = 0;
  for (const float value : floats) digest = Mix(digest ^ std::bit_cast<uint32_t>(value));
  return digest;
}

// A node may hold many ranks, and a small vector needs no large buffers.
uint64_t StepBytes(size_t count, size_t ranks) {
  constexpr size_t kSmallVector = 64 << 10;
  const size_t bytes = count * sizeof(float);
  return std::min<size_t>(UALINK_DEFAULT_STEP_BYTES,
                          std::max(bytes, std::min(bytes * ranks, 2 * kSmallVector)));
}

Group CreateGroup(const Accelerator& accelerator, size_t index, size_t ranks, size_t count,
                  ualink_reducer reducer) try {
  return Group(accelerator.device, index, ranks,
               {.reducer = reducer, .step_bytes = StepBytes(count, ranks)});
} catch (const Error& error) {
  throw Failure("accelerator {} cannot be a rank: {}{}", accelerator.name, error.what(),
                NextStep(error));
}

}  // namespace

Rank::Rank(const Accelerator& accelerator, size_t index, size_t ranks, size_t count,
           ualink_reducer reducer)
    : name_(accelerator.name),
      ranks_(ranks),
      group_(CreateGroup(accelerator, index, ranks, count, reducer)),
      input_(count),
      output_(count) {
  for (size_t place = 0; place < kPeriod; ++place) {
    terms_.push_back(Term(index, place));
    sums_.push_back(Term(0, place));
    for (size_t rank = 1; rank < ranks; ++rank) sums_.back() += Term(rank, place);
  }
}

size_t Rank::MemoryBytes(size_t count) {
  return 2 * count * sizeof(float) + 10 * StepBytes(count, UALINK_MAX_RANKS);
}

Rank::Outcome Rank::Run(Handle next, const std::atomic<bool>& give_up,
                        const std::function<bool(uint64_t)>& wants_to_stop) try {
  const std::jthread watcher([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      if (give_up) return group_.Abort();
      std::condition_variable_any().wait_for(lock, stop, kGiveUpInterval, [] { return false; });
    }
  });
  group_.Join(next);
  Outcome outcome;
  for (bool stop = false;; stop = wants_to_stop(++outcome.rounds)) {
    Fill(outcome.rounds);
    if (AnyWantsToStop(stop)) break;
    const auto began = std::chrono::steady_clock::now();
    group_.AllReduce(input_.data(), output_.data(), input_.size(), UALINK_FLOAT32, UALINK_SUM);
    outcome.reducing += std::chrono::steady_clock::now() - began;
    Check(outcome.rounds);
    if (outcome.rounds == 0) outcome.digest = Digest(output_);
  }
  outcome.group = group_.Query();
  return outcome;
} catch (const Error& error) {
  if (error.result() == -ECANCELED) throw CalledOff();
  throw Failure("the all-reduce failed on accelerator {}: {}", name_, error.what());
}

bool Rank::AnyWantsToStop(bool stop) {
  std::vector<char> wishes(ranks_);
  group_.AllGather(&stop, wishes.data(), 1);
  return std::ranges::any_of(wishes, std::identity());
}

void Rank::Fill(uint64_t round) {
  ForEachRun(input_.size(), round, [&](size_t first, size_t place, size_t length) {
    std::copy_n(&terms_[place], length, &input_[first]);
  });
}

void Rank::Check(uint64_t round) const {
  ForEachRun(output_.size(), round, [&](size_t first, size_t place, size_t length) {
    const auto same = [&](size_t at, size_t count) {
      return memcmp(&output_[first + at], &sums_[place + at], count * sizeof(float)) == 0;
    };
    if (same(0, length)) return;
    size_t at = 0;
    while (same(at, 1)) ++at;
    throw Failure("wrong data: element {} on accelerator {} is {}, not {}", first + at, name_,
                  output_[first + at], sums_[place + at]);
  });
}

}  // namespace ualink::perf
