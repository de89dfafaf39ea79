// SPDX-License-Identifier: Apache-2.0
// Rates, stalls and shares in virtual time, which no load on the host can change.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "tests/model/cases.h"

namespace ualink::model {
namespace {

double RoundTrips(Time time, const Plane& plane = {}) {
  return std::chrono::duration<double>(time) / plane.round_trip;
}

TEST(Loss, OfOneFrameStallsForAFewRoundTrips) {
  // Both have over a million frames a second.
  EXPECT_LE(RoundTrips(StallAfterOneLoss({}, 10ms)), 5);
  EXPECT_LE(RoundTrips(StallAfterOneLoss({.mtu = 1500}, 5ms)), 5);
}

// No later frame shows the loss here, so the timer has to.
TEST(Loss, OfALoneRequestFollowsTheRoundTrip) {
  for (const Time round_trip : std::initializer_list<Time>{10us, 20us, 1ms, 20ms}) {
    const Layout layout = {.plane = {.round_trip = round_trip}, .timer_lag = 500ns};
    const Load lone = {.opcode = UALINK_OP_LOAD, .bytes = 8, .depth = 1};
    EXPECT_LE(RoundTrips(StallAfterOneLoss(layout, 500 * round_trip, lone), layout.plane), 5);
  }
}

TEST(Loss, AtRandomCostsLittle) {
  for (const double gigabits : {25, 100}) {
    for (const ualink_opcode opcode : {UALINK_OP_STORE, UALINK_OP_LOAD}) {
      const Load load = {.opcode = opcode};
      EXPECT_GE(SteadyGigabits({.plane = {.gigabits = gigabits, .loss = 0.001}}, 15ms, load),
                0.9 * SteadyGigabits({.plane = {.gigabits = gigabits}}, 2ms, load));
    }
  }
}

TEST(Window, FillsAFastLongLink) {
  const Layout layout = {.plane = {.gigabits = 400, .round_trip = 50us}};
  EXPECT_GE(SteadyGigabits(layout, 2ms), 360);
  EXPECT_GE(SteadyGigabits(layout, 2ms, {.opcode = UALINK_OP_LOAD, .depth = 256}), 360);
}

TEST(Window, FillsEveryPlane) { EXPECT_GE(SteadyGigabits({.planes = 6}, 1ms), 540); }

TEST(Window, StopsAtAFullDeviceQueue) {
  Network network({.plane = {.round_trip = 200us}});
  Stream stream(network, {}, {.depth = 256});
  stream.Start();
  network.Run(10ms);
  network.plane(0).gigabits = 10;
  network.Run(10ms);
  EXPECT_LE(network.statistics().longest_device_queue, (1 << 20) + (64 << 10));
}

TEST(Path, ThatFallsSilentStallsForAFewRoundTrips) {
  EXPECT_LE(RoundTrips(StallAfterDeadPath({.planes = 6})), 10);
  EXPECT_LE(RoundTrips(StallAfterDeadPath({.planes = 6}, {.bytes = 8, .depth = 1})), 10);
}

void ExpectGoodIncast(const IncastResult& result) {
  EXPECT_GE(result.gigabits, 90);
  EXPECT_LT(result.dropped, 0.001);
  EXPECT_GE(result.fairness, 0.95);
  EXPECT_LE(result.p99_queue_bytes, 2 * Plane().PipeBytes());
}

TEST(Incast, OfStoresFillsThePortFairly) { ExpectGoodIncast(Incast({.hosts = 72}, 15ms)); }

TEST(Incast, OfLoadsFillsThePortFairly) {
  ExpectGoodIncast(Incast({.hosts = 72}, 15ms, UALINK_OP_LOAD));
}

// Each latecomer takes the others' queue for part of the round trip.
TEST(Incast, ThatBuildsUpStaysWithinTheBuffer) {
  const IncastResult result = Incast({.hosts = 72}, 15ms, UALINK_OP_STORE, 200us);
  EXPECT_GE(result.gigabits, 90);
  EXPECT_LT(result.dropped, 0.001);
  EXPECT_GE(result.fairness, 0.95);
}

TEST(Incast, FitsASmallBuffer) {
  const IncastResult result = Incast({.hosts = 8, .plane = {.buffer_bytes = 200'000}}, 15ms);
  EXPECT_GE(result.gigabits, 85);
  EXPECT_LT(result.dropped, 0.02);
  EXPECT_GE(result.fairness, 0.9);
}

TEST(Incast, SharesASmallBufferFromTheStart) {
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    const SlowPortResult result = ShareSlowPort(seed);
    EXPECT_GE(result.least, 0.5);
    EXPECT_LE(result.most, 2);
    EXPECT_GT(result.efficiency, 0.7);
  }
}

TEST(Incast, QueuesLessWhereTheSwitchMarks) {
  for (const ualink_opcode opcode : {UALINK_OP_STORE, UALINK_OP_LOAD}) {
    const IncastResult plain = Incast({.hosts = 8}, 5ms, opcode);
    const IncastResult marked =
        Incast({.hosts = 8, .plane = {.mark_above_bytes = 100'000}}, 5ms, opcode);
    EXPECT_GE(marked.gigabits, 85);
    EXPECT_LT(marked.longest_queue_bytes, plain.longest_queue_bytes / 2);
  }
}

// Queue 8 shares the lane of queue 0.
TEST(Queues, ALoadDoesNotWaitForAnothersBulk) {
  for (const unsigned queue : {1, 8}) {
    Network network({});
    Stream bulk(network, {}, {.depth = 512});
    Stream small(network, {.queue = queue}, {.opcode = UALINK_OP_LOAD, .bytes = 8, .depth = 1});
    bulk.Start();
    small.Start();
    network.Run(4ms);
    EXPECT_GE(bulk.Gigabits(), 85);
    EXPECT_LE(RoundTrips(small.MeanLatency()), 3);
  }
}

TEST(Queues, GetEqualSharesWhateverTheirDepth) {
  for (const unsigned step : {1, 8}) {
    Network network({});
    std::deque<Stream> streams;
    for (unsigned index = 0; index < 4; ++index) {
      streams.emplace_back(network, Route{.queue = index * step}, Load{.depth = 8U << 2 * index});
    }
    std::ranges::for_each(streams, &Stream::Start);
    network.Run(2ms);
    std::ranges::for_each(streams, &Stream::Measure);
    network.Run(4ms);
    EXPECT_GE(JainsIndex(streams), 0.95);
  }
}

TEST(Mtu, OfASmallerPeerOrSwitchIsLearnedWithNoLoss) {
  for (const bool at_switch : {false, true}) {
    Network network({.plane = {.gigabits = 25, .switch_mtu = at_switch ? 1500U : 9000U}});
    if (!at_switch) model_set_mtu(network.host(1), 0, 1500);
    Stream stream(network, {}, {.opcode = at_switch ? UALINK_OP_STORE : UALINK_OP_LOAD});
    stream.Start();
    network.Run(5ms);
    EXPECT_GE(stream.Gigabits(), 20);
    EXPECT_EQ(network.Counter(0, UALINK_CNT_TX_LOST), 0);
  }
}

TEST(Mtu, OfOneSmallPortLeavesTheOthersFramesLarge) {
  Network network({.planes = 4, .plane = {.gigabits = 25}});
  model_set_mtu(network.host(0), 0, 1500);
  Stream stream(network, {});
  stream.Start();
  network.Run(1ms);
  std::vector<size_t> longest(4);
  network.filter = [&](unsigned port, const sk_buff* frame) {
    longest[port] = std::max(longest[port], model_frame_describe(frame).bytes);
    return true;
  };
  stream.Measure();
  network.Run(2ms);
  EXPECT_GE(stream.Gigabits(), 85);
  EXPECT_NEAR(longest[0], 1450, 64);
  for (const unsigned port : {1, 2, 3}) EXPECT_GT(longest[port], 8192);
}

TEST(Mtu, LosingTheOnlyLargePathCostsNoOperation) {
  Network network({.planes = 3, .plane = {.gigabits = 25}});
  for (const unsigned port : {1, 2}) model_set_mtu(network.host(0), port, 1500);
  Stream stream(network, {});
  stream.Start();
  network.Run(1ms);
  network.filter = [](unsigned port, const sk_buff*) { return port != 0; };
  network.Run(1ms);
  stream.Measure();
  network.Run(1ms);
  EXPECT_GE(stream.Gigabits(), 35);
}

TEST(Mtu, IsNotProbedForOneShortMessageButForSteadyOnes) {
  Network network({.planes = 6});
  Stream stream(network, {}, {.bytes = 1024, .depth = 1});
  size_t longest_request = 0;
  network.filter = [&](unsigned, const sk_buff* frame) {
    const model_frame_info info = model_frame_describe(frame);
    if (info.is_request) longest_request = std::max(longest_request, info.bytes);
    return true;
  };
  stream.Start();
  ASSERT_TRUE(network.RunUntil([&] { return stream.completions() == 3; }, 1ms));
  EXPECT_EQ(network.Counter(0, UALINK_CNT_TX_PROBES), 0);
  network.Run(1ms);
  EXPECT_GT(longest_request, 1024);
}

TEST(Mtu, IsNotForgottenWhenAnotherLaneGoesIdle) {
  Network network({.plane = {.gigabits = 0.1}});
  Stream stream(network, {});
  stream.Start();
  uint64_t word = 0;
  Queue other(network, {.queue = 1}, 2, [](const model_op&) {});
  other.Submit({.opcode = UALINK_OP_LOAD, .length = sizeof word, .buffer = &word});
  network.Run(1s);
  int short_frames = 0;
  network.filter = [&](unsigned, const sk_buff* frame) {
    const size_t bytes = model_frame_describe(frame).bytes;
    short_frames += bytes > 400 && bytes <= 526 ? 1 : 0;
    return true;
  };
  network.Run(2s);
  EXPECT_EQ(short_frames, 0);
}

TEST(Mtu, OfASwitchThatShrinksIsLearnedAgain) {
  Network network({.planes = 2, .plane = {.gigabits = 5}});
  Stream stream(network, {});
  stream.Start();
  network.Run(5ms);
  network.plane(0).switch_mtu = 1500;
  network.Run(300ms);
  stream.Measure();
  network.Run(10ms);
  EXPECT_GE(stream.Gigabits(), 8);
}

TEST(Mtu, ThatShrinksWhileIdleCostsNoFrame) {
  Network network({});
  int stored = 0;
  std::vector<uint8_t> data(1 << 20);
  Queue queue(network, {}, 1, [&](const model_op& op) { stored += op.status == 0 ? 1 : 0; });
  for (const size_t mtu : {9000, 1500}) {
    network.plane(0).switch_mtu = mtu;
    queue.Submit({.opcode = UALINK_OP_STORE, .length = data.size(), .buffer = data.data()});
    network.Run(3s);
  }
  EXPECT_EQ(stored, 2);
  EXPECT_EQ(network.Counter(0, UALINK_CNT_TX_LOST), 0);
}

// A guest in software emulation, on a host that has other work: slow, with late timers, and with
// either end, or one CPU of it, stopped for up to 0.7 s at a time.
class StarvedGuest : public testing::TestWithParam<std::tuple<bool, unsigned>> {};

TEST_P(StarvedGuest, SendsLittleAgainAndBlamesNoPath) {
  const auto [one_cpu, planes] = GetParam();
  Network network(
      {.planes = planes, .plane = {.gigabits = 0.2, .round_trip = 30us}, .timer_lag = 150us});
  Stream stream(network, {});
  stream.Start();
  constexpr int kStops = 40;
  for (int stop = 0; stop < kStops; ++stop) {
    network.Run(20ms);
    const Time length = 100ms * (1 + network.random()() % 7);
    network.Freeze(stop % 2, length,
                   one_cpu ? std::optional<unsigned>(stop / 2 % 4) : std::nullopt);
    network.Run(length);
    if (one_cpu && stop == 7) break;
  }
  EXPECT_EQ(network.Counter(0, UALINK_CNT_PATH_FAILURES), 0);
  EXPECT_LE(network.Counter(0, UALINK_CNT_TX_RETRANSMITS), one_cpu ? 8 * 32 : kStops);
  EXPECT_LE(network.Counter(0, UALINK_CNT_TX_PROBES), kStops * 4 * 12);
}

INSTANTIATE_TEST_SUITE_P(, StarvedGuest,
                         testing::Combine(testing::Bool(), testing::Values(4U, 36U)));

constexpr Load kLoneStore = {.bytes = 8, .depth = 1};

// A tray of six fails while the hosts have little time for frames. Probes of late paths must not
// crowd out the requests.
TEST(Probes, LeaveASlowHostTimeForRequests) {
  Network network({.planes = 36, .timer_lag = 150us});
  std::deque<Stream> streams;
  for (unsigned queue = 0; queue < 8; ++queue) {
    streams.emplace_back(network, Route{.queue = queue}, kLoneStore).Start();
  }
  network.Run(1ms);
  network.SlowHostsTo(4ms);
  for (unsigned plane = 3; plane < 36; plane += 6) network.plane(plane).loss = 1;
  network.Run(30s);
  for (const Stream& stream : streams) EXPECT_LE(stream.LongestStall(), 2s);
}

// Each of the first `sources` hosts has a stream to every other host, in a collective's order.
std::deque<Stream> StartStreams(Network& network, unsigned sources, unsigned hosts) {
  std::deque<Stream> streams;
  for (unsigned from = 0; from < sources; ++from) {
    for (unsigned distance = 1; distance < hosts; ++distance) {
      streams.emplace_back(network, Route{from, (from + distance) % hosts}, kLoneStore);
    }
  }
  std::ranges::for_each(streams, &Stream::Start);
  return streams;
}

// As in an all-reduce of a whole rack, every lane is late at once. A round takes 0.6 s.
TEST(Probes, OfManyLatePeersLeaveTimeForRequests) {
  Network network({.hosts = 32, .planes = 36, .timer_lag = 150us});
  const std::deque<Stream> streams = StartStreams(network, 32, 32);
  network.Run(100us);
  network.SlowHostsTo(10ms);
  network.Run(30s);
  for (const Stream& stream : streams) ASSERT_LE(stream.LongestStall(), 5s);
}

TEST(Probes, OfManyPeersLeaveADeadSwitchAsSoonAsThoseOfOne) {
  Network network({.hosts = 72, .planes = 12});
  const std::deque<Stream> streams = StartStreams(network, 1, 72);
  network.Run(1ms);
  network.plane(3).loss = 1;
  network.Run(2ms);
  for (const Stream& stream : streams) ASSERT_LE(RoundTrips(stream.LongestStall()), 10);
}

TEST(Probes, OfManyPeersFindTheOnlyPathThatReturns) {
  for (const unsigned returning : {0, 19, 35}) {
    Network network({.hosts = 72, .planes = 36, .plane = {.round_trip = 2ms}});
    std::deque<Stream> streams = StartStreams(network, 1, 72);
    network.Run(10ms);
    for (unsigned plane = 0; plane < 36; ++plane) network.plane(plane).loss = 1;
    network.Run(2s);
    network.plane(returning).loss = 0;
    std::ranges::for_each(streams, &Stream::Measure);
    EXPECT_TRUE(
        network.RunUntil([&] { return std::ranges::all_of(streams, &Stream::completions); }, 4s));
  }
}

TEST(Probes, OfDeadPeersDoNotHoldUpThoseOfALiveOne) {
  for (const Time delay : std::initializer_list<Time>{0us, 100us, 1s}) {
    Network network({.hosts = 72, .planes = 36});
    Stream live(network, {}, kLoneStore);
    std::deque<Stream> dead;
    for (unsigned to = 2; to < 72; ++to) dead.emplace_back(network, Route{.to = to}, kLoneStore);
    bool lost = false;
    network.filter = [&](unsigned, const sk_buff* frame) {
      return model_frame_describe(frame).destination <= 1 && std::exchange(lost, true);
    };
    std::ranges::for_each(dead, &Stream::Start);
    network.Run(delay);
    live.Start();
    network.Run(2ms);
    EXPECT_LE(RoundTrips(live.LongestStall()), 10);
  }
}

// The lane to the dead peer takes every turn to probe, and gets no answer.
TEST(Probes, OfADeadPeerLetAnotherLaneFindItsOnlyPathInTime) {
  for (const unsigned only : {0, 19, 35}) {
    Network network({.hosts = 3, .planes = 36});
    uint64_t word = 0;
    const model_op store = {.opcode = UALINK_OP_STORE, .length = sizeof word, .buffer = &word};
    std::optional<int> status;
    Queue live(network, {}, 1, [&](const model_op& op) { status = op.status; });
    Queue dead(network, {.to = 2}, 1, [&](const model_op&) { dead.Submit(store); });
    bool returned = false;
    network.filter = [&](unsigned port, const sk_buff* frame) {
      return model_frame_describe(frame).destination <= 1 && port == only && returned;
    };
    dead.Submit(store);
    network.Run(1s);
    live.Submit(store);
    network.Run(1s);
    returned = true;
    ASSERT_TRUE(network.RunUntil([&] { return status.has_value(); }, 10s));
    EXPECT_EQ(status, UALINK_STATUS_OK) << only;
  }
}

TEST(Probes, OfAPeerThatDiedLongAgoHoldUpNoOther) {
  Network network({.hosts = 3, .planes = 36});
  uint64_t word = 0;
  Stream live(network, {}, kLoneStore);
  Queue dead(network, {.to = 2}, 1, [](const model_op&) {});
  network.filter = [](unsigned, const sk_buff*) { return false; };
  dead.Submit({.opcode = UALINK_OP_STORE, .length = sizeof word, .buffer = &word});
  network.Run(12s);
  live.Start();
  network.Run(100us);
  network.filter = [](unsigned, const sk_buff*) { return true; };
  network.Run(500ms);
  EXPECT_LE(live.LongestStall(), 1ms);
}

TEST(Probes, OfAPeerThatWasOnlyLateSpareMostPaths) {
  Network network({.planes = 36});
  Stream stream(network, {}, kLoneStore);
  stream.Start();
  network.Run(1ms);
  network.SlowHostsTo(60us);
  network.Run(10ms);
  EXPECT_GT(network.Counter(0, UALINK_CNT_TX_PROBES), 0);
  EXPECT_LE(network.Counter(0, UALINK_CNT_TX_PROBES), 24);

  std::set<unsigned> used;
  network.filter = [&](unsigned port, const sk_buff*) { return used.insert(port), true; };
  network.Run(10ms);
  EXPECT_EQ(used.size(), 36);
}

TEST(Import, ThatIsUnansweredTriesAFewPathsAtATimeAndFindsAny) {
  for (unsigned alive = 0; alive < 36; ++alive) {
    Network network({.planes = 36});
    const Time start = network.now();
    std::map<Time, int> imports;
    network.filter = [&](unsigned port, const sk_buff* frame) {
      if (model_frame_describe(frame).destination == 1) ++imports[network.now()];
      return port == alive;
    };
    const Stream stream(network, {});
    EXPECT_LE(RoundTrips(network.now() - start), 2 * 8);
    for (const auto& [time, count] : imports) EXPECT_LE(count, 5);
  }
}

TEST(Probes, StartWithThePathThatAnsweredLast) {
  for (const unsigned alive : {1, 20, 35}) {
    Network network({.planes = 36});
    for (unsigned plane = 0; plane < 36; ++plane) network.plane(plane).loss = plane != alive;
    Stream stream(network, {}, kLoneStore);
    stream.Start();
    network.Run(2s);
    stream.Measure();
    bool lost = false;
    network.filter = [&](unsigned port, const sk_buff*) {
      return port != alive || std::exchange(lost, true);
    };
    network.Run(10ms);
    EXPECT_LE(RoundTrips(stream.LongestStall()), 10);
  }
}

TEST(Path, IsNotCalledFailedAfterAShortOutageOfAll) {
  Network network({.planes = 36});
  Stream stream(network, {}, kLoneStore);
  stream.Start();
  network.Run(1ms);
  network.filter = [](unsigned, const sk_buff*) { return false; };
  network.Run(700ms);
  network.filter = nullptr;
  network.Run(1s);
  EXPECT_EQ(network.Counter(0, UALINK_CNT_PATH_FAILURES), 0);
}

TEST(Probes, OfASilentPeerAreFewAndFindAnyPathThatReturns) {
  for (const unsigned planes : {4, 36, 144}) {
    for (const unsigned returning : {0U, planes / 2 + 1, planes - 1}) {
      Network network({.planes = planes});
      Stream stream(network, {}, kLoneStore);
      stream.Start();
      network.Run(1ms);
      for (unsigned plane = 0; plane < planes; ++plane) network.plane(plane).loss = 1;
      network.Run(1s);
      const uint64_t early = network.Counter(0, UALINK_CNT_TX_PROBES);
      EXPECT_LE(early, std::max(planes * 4, 80U));
      network.Run(2s);
      EXPECT_LE(network.Counter(0, UALINK_CNT_TX_PROBES) - early, std::max(planes + 7, 32U));

      network.plane(returning).loss = 0;
      stream.Measure();
      EXPECT_TRUE(network.RunUntil([&] { return stream.completions() > 0; }, 2001ms));
    }
  }
}

}  // namespace
}  // namespace ualink::model
