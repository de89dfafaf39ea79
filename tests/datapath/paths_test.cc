// SPDX-License-Identifier: Apache-2.0
// The transport over four planes of bridges, with netem for faults.
#include <poll.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <thread>

#include "lab/uallab/process.h"
#include "tests/datapath/fabric.h"

namespace ualink {
namespace {

const std::vector<int> kAllPlanes = {0, 1, 2, 3};

uint64_t Sum(const std::vector<uint64_t>& values) {
  return std::accumulate(values.begin(), values.end(), uint64_t{0});
}

class Paths : public Fabric {
 protected:
  bool Becomes(int plane, ualink_path_state state) {
    return Eventually([&] {
      const std::string paths = a.PeerOf(b).paths;
      return !paths.empty() && paths[plane] == state;
    });
  }

  // Each port's part of the bytes in the next frames that `a` sends.
  std::vector<double> Shares() {
    const std::vector<uint64_t> before = a.PortCounters(UALINK_CNT_TX_BYTES);
    const uint64_t goal = a.Counter(UALINK_CNT_TX_FRAMES) + 200;
    EXPECT_TRUE(Eventually([&] { return a.Counter(UALINK_CNT_TX_FRAMES) >= goal; }));
    const std::vector<uint64_t> after = a.PortCounters(UALINK_CNT_TX_BYTES);
    std::vector<double> shares;
    for (size_t port = 0; port < kPlanes; ++port) {
      shares.push_back(static_cast<double>(after[port] - before[port]) /
                       static_cast<double>(Sum(after) - Sum(before)));
    }
    return shares;
  }

  // A busy machine can make a good path look slow for a while, so a share gets several chances.
  bool ShareSettlesIn(int plane, double least, double most) {
    return Eventually([&] {
      const double share = Shares()[plane];
      return share >= least && share <= most;
    });
  }

  void ExpectAvoidedThenTakenBack(const std::function<void()>& fault, ualink_path_state state) {
    Traffic traffic(a, b);
    fault();
    ASSERT_TRUE(Becomes(1, state));
    EXPECT_TRUE(ShareSettlesIn(1, 0, 0.05));
    EXPECT_GT(a.PortCounters(UALINK_CNT_PATH_FAILURES)[1], 0);
    EXPECT_GT(a.PortCounters(UALINK_CNT_TX_PROBES)[1], 0);
    Restore();
    EXPECT_TRUE(ShareSettlesIn(1, 0.15, 1));
    EXPECT_GT(a.PortCounters(UALINK_CNT_PATH_RECOVERIES)[1], 0);
  }

  void ExpectNothingLostOnBadLinks() {
    Traffic traffic(a, b);
    for (const LabAccelerator* end : {&a, &b}) {
      Impair(*end, kAllPlanes, "loss 5% duplicate 2% corrupt 2% delay 2ms reorder 25%");
    }
    traffic.Await(500);
    for (auto [end, counter] : {std::pair{&a, UALINK_CNT_TX_LOST},
                                {&a, UALINK_CNT_TX_RETRANSMITS},
                                {&a, UALINK_CNT_RX_BAD_CRC},
                                {&b, UALINK_CNT_RX_BAD_CRC},
                                {&b, UALINK_CNT_RX_DUPLICATES},
                                {&b, UALINK_CNT_RX_REORDERED}}) {
      EXPECT_TRUE(Eventually([end = end, counter = counter] { return end->Counter(counter) > 0; }))
          << "counter " << counter << " of " << end->id();
    }
  }
};

TEST_F(Paths, ManyOperationsShareAFrame) {
  Link link(a, b);
  const auto requests = [&] {
    return a.Counter(UALINK_CNT_TX_FRAMES) - a.Counter(UALINK_CNT_TX_PROBES);
  };
  // Frames are small until the paths' MTUs are known.
  EXPECT_TRUE(Eventually([&] {
    const uint64_t before = requests(), added = WordOf(link.window, 255 * 8);
    for (uint64_t word = 0; word < 256; ++word) link.PrepareAdd(word * 8);
    Drain(link.queue);
    EXPECT_EQ(WordOf(link.window, 255 * 8), added + 1);
    return requests() - before == 256 / 128;
  }));
}

TEST_F(Paths, FramesAreSprayedOverEveryPortAndCounted) {
  {
    Traffic traffic(a, b);
    for (int plane : kAllPlanes) EXPECT_TRUE(ShareSettlesIn(plane, 0.15, 0.35)) << plane;
  }
  for (auto [sent, received] : {std::pair{UALINK_CNT_TX_FRAMES, UALINK_CNT_RX_FRAMES},
                                {UALINK_CNT_TX_BYTES, UALINK_CNT_RX_BYTES}}) {
    EXPECT_TRUE(Eventually([&, sent = sent, received = received] {
      const std::vector<uint64_t> by_port = a.PortCounters(sent);
      return by_port == b.PortCounters(received) && Sum(by_port) == a.Counter(sent) &&
             Sum(by_port) == a.PeerOf(b).counters[sent];
    })) << "counter "
        << sent;
  }
}

TEST_F(Paths, BadLinksLoseNothingAtMtu9000) { ExpectNothingLostOnBadLinks(); }

TEST_F(Paths, BadLinksLoseNothingAtMtu1500) {
  SetMtu(1500);
  ExpectNothingLostOnBadLinks();
  EXPECT_LE(a.Counter(UALINK_CNT_TX_BYTES) / a.Counter(UALINK_CNT_TX_FRAMES), 1514);
}

TEST_F(Paths, APeerWithASmallerMtuWorks) {
  SetMtu(1500);
  lab::Batch batch("ip");
  for (int plane : kAllPlanes) batch.Add("dp0", fmt::format("link set a0p{} mtu 9000", plane));
  Must(batch.Run());
  Traffic there(a, b), back(b, a);
  there.Await(300);
  back.Await(300);
}

TEST_F(Paths, OneWhoseFarLinkIsCutIsAvoidedAndTakenBack) {
  ExpectAvoidedThenTakenBack([&] { Cut(b, {1}); }, UALINK_PATH_DOWN);
}

TEST_F(Paths, OneThatLosesOnlyRequestsIsAvoidedAndTakenBack) {
  ExpectAvoidedThenTakenBack([&] { Impair(b, {1}, "loss 100%"); }, UALINK_PATH_DOWN);
}

TEST_F(Paths, OneThatLosesOnlyAnswersIsAvoidedAndTakenBack) {
  ExpectAvoidedThenTakenBack([&] { Impair(a, {1}, "loss 100%"); }, UALINK_PATH_DOWN);
}

TEST_F(Paths, ALossyOneIsAvoidedAndTakenBack) {
  ExpectAvoidedThenTakenBack([&] { Impair(b, {1}, "loss 25%"); }, UALINK_PATH_LOSSY);
}

TEST_F(Paths, ASlowOneIsAvoidedAndTakenBack) {
  ExpectAvoidedThenTakenBack([&] { Impair(b, {1}, "delay 150ms"); }, UALINK_PATH_SLOW);
}

TEST_F(Paths, HealthIsKeptForEachPeer) {
  LabAccelerator other(near_host, "dp0", kFirstId + 3, {"a3p0"}, kVpod, Members());
  Traffic to_a(b, a), to_other(b, other);
  Impair(a, {0}, "loss 100%");
  EXPECT_TRUE(Eventually([&] {
    return b.PeerOf(a).paths[0] == UALINK_PATH_DOWN && b.PeerOf(other).paths[0] == UALINK_PATH_UP;
  }));
  to_a.Await(100);
  to_other.Await(100);
}

TEST_F(Paths, DrainedAndAvoidedPortsStartNothingAndWeightsSetShares) {
  Traffic traffic(a, b);
  a.Change([&](Driver::Settings& settings) {
    settings.ports[0].drained = true;
    settings.ports[1].avoid.set(b.id());
    settings.ports[3].weight = 4;
  });
  const std::vector<double> shares = Shares();
  EXPECT_EQ(shares[0] + shares[1], 0);
  EXPECT_TRUE(ShareSettlesIn(3, 0.72, 0.88));
  a.Change([](Driver::Settings& settings) { settings.ports[0].drained = false; });
  EXPECT_TRUE(ShareSettlesIn(0, 0.1, 0.25));
}

TEST_F(Paths, AnIdlePeerShrinksAndSendsNothingEvenWithAPathDown) {
  Link link(a, b);
  Impair(b, {1}, "loss 100%");
  {
    Traffic traffic(a, b);
    ASSERT_TRUE(Becomes(1, UALINK_PATH_DOWN));
  }
  ASSERT_TRUE(Eventually([&] { return !a.PeerOf(b).active && !b.PeerOf(a).active; }));
  for (uint32_t memory : {a.PeerOf(b).memory, b.PeerOf(a).memory}) {
    EXPECT_GT(memory, 0);
    EXPECT_LE(memory, 2048);
  }
  auto frames = [&] { return a.Counter(UALINK_CNT_TX_FRAMES) + b.Counter(UALINK_CNT_TX_FRAMES); };
  const uint64_t before = frames();
  std::this_thread::sleep_for(1500ms);
  EXPECT_EQ(frames(), before);
  EXPECT_EQ(link.Add(), 0);
}

TEST_F(Paths, WithNoneLeftOperationsFailInTimeAndResumeWhenOneReturns) {
  Link link(a, b);
  for (bool silent : {false, true}) {
    silent ? Impair(b, kAllPlanes, "loss 100%") : Cut(a, kAllPlanes);
    SetTimeout(500ms);
    const uint64_t before = WordOf(link.window);
    const auto start = std::chrono::steady_clock::now();
    const int result = link.Add();
    const auto took = std::chrono::steady_clock::now() - start;
    EXPECT_EQ(ualink_result_status(result), UALINK_STATUS_TIMED_OUT);
    EXPECT_GE(took, 450ms);
    EXPECT_LT(took, 500ms + 8s) << "far more than a busy machine explains";
    EXPECT_EQ(ResultOf([&] { Import(link.importer, link.window.handle()); }), -ETIMEDOUT);

    SetTimeout(30s);
    link.PrepareAdd();
    link.queue.Submit();
    Restore();
    const ualink_cqe resumed = Drain(link.queue)[0];
    EXPECT_EQ(resumed.status, UALINK_STATUS_OK);
    EXPECT_EQ(resumed.value, before);
  }
}

TEST_F(Paths, APeerThatIsGoneTimesOutAndOneThatRestartedSaysSo) {
  Link link(a, b);
  b.Delete();
  SetTimeout(300ms);
  EXPECT_EQ(link.Add(), UALINK_STATUS_TIMED_OUT | UALINK_RESULT_UNKNOWN);
  SetTimeout(30s);
  b.Create();
  EXPECT_EQ(ualink_result_status(link.Add()), UALINK_STATUS_PEER_RESET);
  EXPECT_EQ(Link(a, b).Add(), 0);
}

// One thread feeds all the queues, so the scheduler has no say in the shares.
TEST_F(Paths, SevenSendersShareARateLimitedPort) {
  constexpr size_t kBytes = 4096, kSenders = 7, kDepth = 32, kWarmUp = 200, kMeasured = 800;
  constexpr double kBytesPerSecond = 10e6 / 8;
  neighbour.Delete();
  std::list<LabAccelerator> senders;
  std::vector<Link> links;
  std::vector<Region> sources;
  std::vector<pollfd> queues;
  for (size_t slot = 2; slot < 2 + kSenders; ++slot) {
    senders.emplace_back(near_host, "dp0", kFirstId + slot, std::vector{fmt::format("a{}p0", slot)},
                         kVpod, Members());
    links.emplace_back(senders.back(), b, kDepth * kBytes);
    sources.emplace_back(links.back().importer, kBytes);
    queues.push_back({.fd = links.back().queue.fd(), .events = POLLIN});
  }
  // Together they offer five times what the port can hold.
  Impair(b, {0}, "rate 10mbit limit 45");

  std::vector<uint64_t> submitted(kSenders), done(kSenders);
  auto run = [&](size_t stores) {
    std::ranges::fill(done, 0);
    while (Sum(done) < stores) {
      for (size_t i = 0; i < kSenders; ++i) {
        ualink_cqe space[kDepth];
        for (const ualink_cqe& cqe : links[i].queue.Reap(space)) {
          ASSERT_EQ(cqe.status, UALINK_STATUS_OK);
          ++done[i];
        }
        while (links[i].queue.pending() < kDepth) {
          ualink_prep_store(links[i].queue.Next(), links[i].import.fd(),
                            submitted[i]++ % kDepth * kBytes, kBytes, sources[i].fd(), 0);
        }
        links[i].queue.Submit();
      }
      ASSERT_GT(poll(queues.data(), kSenders, 60'000), 0);
    }
  };
  run(kWarmUp);
  auto sent = [&] {
    uint64_t bytes = 0;
    for (const LabAccelerator& sender : senders) bytes += sender.Counter(UALINK_CNT_TX_BYTES);
    return bytes;
  };
  const uint64_t sent_before = sent();
  const auto start = std::chrono::steady_clock::now();
  run(kMeasured);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  const double useful = static_cast<double>(Sum(done) * kBytes);
  const double efficiency = useful / static_cast<double>(sent() - sent_before);
  const double utilisation = useful / took.count() / kBytesPerSecond;
  fmt::print("stores {}, efficiency {:.2f}, utilisation {:.2f}\n", fmt::join(done, " "), efficiency,
             utilisation);
  EXPECT_GE(std::ranges::min(done), Sum(done) / kSenders / 2);
  EXPECT_LE(std::ranges::max(done), Sum(done) / kSenders * 2);
  EXPECT_GT(efficiency, 0.7);
  EXPECT_LT(utilisation, 1.1) << "the limit did not bind";
  EXPECT_GT(utilisation, 0.2) << "far less than a busy machine explains";
}

}  // namespace
}  // namespace ualink
