// SPDX-License-Identifier: Apache-2.0
#include "tests/model/cases.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace ualink::model {
namespace {

constexpr int kRoundTripsToStart = 100;

// Starts a stream, and returns the longest stall once `fault` has been called.
Time StallAfter(Network& network, Time before, const Load& load,
                const std::function<void()>& fault) {
  Stream stream(network, {}, load);
  stream.Start();
  network.Run(before);
  stream.Measure();
  fault();
  network.Run(200 * network.plane(0).round_trip);
  if (network.Counter(0, UALINK_CNT_TX_RETRANSMITS) == 0 && stream.Gigabits() > 0 &&
      stream.LongestStall() < 100 * network.plane(0).round_trip) {
    throw std::runtime_error("the fault took no frame");
  }
  return stream.LongestStall();
}

}  // namespace

double SteadyGigabits(const Layout& layout, Time duration, const Load& load) {
  Network network(layout);
  Stream stream(network, {}, load);
  stream.Start();
  network.Run(kRoundTripsToStart * layout.plane.round_trip);
  stream.Measure();
  network.Run(duration);
  return stream.Gigabits();
}

Time StallAfterOneLoss(const Layout& layout, Time before, const Load& load) {
  Network network(layout);
  return StallAfter(network, before, load, [&] {
    network.filter = [lost = false](unsigned, const sk_buff* frame) mutable {
      return !model_frame_describe(frame).is_request || std::exchange(lost, true);
    };
  });
}

Time StallAfterDeadPath(const Layout& layout, const Load& load) {
  Network network(layout);
  return StallAfter(network, 4 * kRoundTripsToStart * layout.plane.round_trip, load,
                    [&] { network.plane(0).loss = 1; });
}

IncastResult Incast(const Layout& layout, Time duration, ualink_opcode opcode, Time stagger) {
  Network network(layout);
  std::deque<Stream> streams;
  for (unsigned id = 1; id < layout.hosts; ++id) {
    Load load = {.opcode = opcode, .depth = 8};
    load.offset = id * load.depth * load.bytes % Network::kWindowBytes;
    streams.emplace_back(network, opcode == UALINK_OP_STORE ? Route{id, 0} : Route{0, id}, load);
    if (stagger == 0ns) continue;
    streams.back().Start();
    network.Run(stagger);
  }
  if (stagger == 0ns) std::ranges::for_each(streams, &Stream::Start);

  network.Run(kRoundTripsToStart * layout.plane.round_trip);
  std::ranges::for_each(streams, &Stream::Measure);
  Network::Statistics& statistics = network.statistics();
  statistics.longest_switch_queue = 0;
  std::vector<uint32_t>& queues = statistics.queues.emplace();
  network.Run(duration);
  const auto p99 = queues.begin() + std::ssize(queues) * 99 / 100;
  std::ranges::nth_element(queues, p99);

  IncastResult result = {
      .dropped = static_cast<double>(statistics.dropped) / static_cast<double>(statistics.frames),
      .fairness = JainsIndex(streams),
      .longest_queue_bytes = statistics.longest_switch_queue,
      .p99_queue_bytes = queues.empty() ? 0 : *p99};
  for (const Stream& stream : streams) result.gigabits += stream.Gigabits();
  return result;
}

SlowPortResult ShareSlowPort(uint64_t seed) {
  constexpr unsigned kSenders = 7, kDepth = 32;
  constexpr size_t kBytes = 4096;
  Network network({.hosts = 1 + kSenders,
                   .plane = {.gigabits = 1, .round_trip = 200us, .jitter = 100us * (1 + seed % 10)},
                   .timer_lag = 150us,
                   .seed = seed});
  std::deque<Stream> streams;
  for (unsigned id = 1; id <= kSenders; ++id) {
    streams.emplace_back(network, Route{id, 0},
                         Load{.bytes = kBytes, .depth = kDepth, .offset = kBytes * kDepth * id});
  }
  network.plane(0).switch_gigabits = 0.01;
  network.plane(0).buffer_frames = 45;
  const Time stagger = 100us * (1 << network.random()() % 10);
  for (Stream& stream : streams) {
    stream.Start();
    network.Run(Time(network.random()() % stagger.count()));
  }

  const auto stored = [&] {
    int64_t sum = 0;
    for (const Stream& stream : streams) sum += stream.completions();
    return sum;
  };
  if (!network.RunUntil([&] { return stored() >= 200; }, 1min)) {
    throw std::runtime_error("the senders stalled");
  }
  std::ranges::for_each(streams, &Stream::Measure);
  size_t sent = 0;
  network.filter = [&](unsigned, const sk_buff* frame) {
    const model_frame_info info = model_frame_describe(frame);
    if (info.source != 0) sent += info.bytes;
    return true;
  };
  network.RunUntil([&] { return stored() >= 800; }, 1min);

  const double total = static_cast<double>(stored());
  const auto [least, most] = std::ranges::minmax_element(streams, {}, &Stream::completions);
  return {.least = static_cast<double>(least->completions() * kSenders) / total,
          .most = static_cast<double>(most->completions() * kSenders) / total,
          .efficiency = total * kBytes / static_cast<double>(sent)};
}

double JainsIndex(const std::deque<Stream>& streams) {
  double sum = 0, squares = 0;
  for (const Stream& stream : streams) {
    sum += stream.Gigabits();
    squares += stream.Gigabits() * stream.Gigabits();
  }
  return sum * sum / (static_cast<double>(streams.size()) * squares);
}

}  // namespace ualink::model
