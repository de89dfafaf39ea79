// SPDX-License-Identifier: Apache-2.0
// What background probes cost, in virtual time. measurement_test.cc has what they find.
#include "common/domain/probe_schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t kLinks = 36;
constexpr Duration kInterval = 1s;

// An accelerator of helios-72, in a vPod of 36.
class ProbeRate : public testing::Test {
 protected:
  struct Totals {
    uint32_t sent = 0;
    uint32_t most_in_a_round = 0;
    uint32_t reported_answered = 0;
    std::map<uint16_t, uint32_t> reported_lost;  // By port.
  };

  ProbeRate() {
    for (uint16_t i = 0; i < kLinks; ++i) {
      config_.members[i] = true;
      config_.ports.push_back({.plane = PlaneId(i)});
    }
    round_trips_.fill(1ms);
  }

  Totals RunFor(Duration length) {
    Totals totals;
    Duration now{0};
    const auto probe = [&](std::vector<PathProbe>& paths, uint32_t count, Duration timeout) {
      Duration waited{0};
      for (PathProbe& path : paths) {
        const Duration round_trip = silent_.contains(path.port) ? 1h : round_trips_[path.port];
        totals.sent += path.sent = count;
        waited = std::max(waited, std::min(round_trip, timeout));
        if (round_trip > timeout) continue;
        path.answered = count - (lossy_ ? (count + 1) / 2 : 0);
        path.round_trip_us = static_cast<uint32_t>(round_trip / 1us);
      }
      now += waited;
    };
    for (; now < length; now += kInterval) {
      const uint32_t before = totals.sent;
      for (const PathProbe& path : schedule_.RunRound(config_, probe)) {
        totals.reported_answered += path.answered;
        if (path.answered < path.sent) totals.reported_lost[path.port] += path.sent - path.answered;
      }
      totals.most_in_a_round = std::max(totals.most_in_a_round, totals.sent - before);
    }
    return totals;
  }

  void Silence(uint16_t links) {
    for (uint16_t port = 0; port < links; ++port) silent_.insert(port);
  }

  AcceleratorConfig config_ = {.id = AcceleratorId(0), .vpod = VpodId(1)};
  ProbeSchedule schedule_;
  std::array<Duration, kLinks> round_trips_;
  std::set<uint16_t> silent_;
  bool lossy_ = false;
};

TEST_F(ProbeRate, LateAnswersSlowProbingDownAndAreNoLoss) {
  const uint32_t healthy = RunFor(5min).sent;
  for (const Duration round_trip : {300ms, 600ms, 3500ms}) {
    SCOPED_TRACE(round_trip / 1ms);
    round_trips_.fill(round_trip);
    const Totals late = RunFor(5min);
    EXPECT_LE(late.sent, healthy / 8);
    EXPECT_EQ(late.most_in_a_round, kLinks);
    EXPECT_EQ(late.reported_lost.size(), 0);
    EXPECT_GT(late.reported_answered, 0);

    round_trips_.fill(1ms);
    RunFor(10s);
    EXPECT_EQ(RunFor(5min).sent, healthy);
  }
}

TEST_F(ProbeRate, AnswersMissingBehindASlowOneAreNoLoss) {
  round_trips_[33] = 400ms;
  round_trips_[34] = round_trips_[35] = 800ms;
  const Totals totals = RunFor(1min);
  EXPECT_EQ(totals.most_in_a_round, kLinks);
  EXPECT_EQ(totals.reported_lost.size(), 0);
}

TEST_F(ProbeRate, ASlowLinkDoesNotHideASilentOne) {
  round_trips_[9] = 400ms;
  Silence(1);
  Totals totals = RunFor(2min);
  EXPECT_GE(totals.reported_lost[0], kProbesUntilSilent);
  EXPECT_EQ(totals.reported_lost.size(), 1);
}

TEST_F(ProbeRate, ASilentTrayIsFoundInOneRoundWithinTheBudget) {
  Silence(6);
  const Totals totals = RunFor(kInterval);
  EXPECT_LE(totals.sent, kLinks + 64);
  EXPECT_EQ(totals.reported_lost.size(), 6);
  for (const auto& [port, lost] : totals.reported_lost) EXPECT_GE(lost, kProbesUntilSilent);
}

TEST_F(ProbeRate, WhenNothingAnswersTheLossIsReportedAndTheRateFalls) {
  const uint32_t healthy = RunFor(5min).sent;
  Silence(kLinks);
  const Totals first = RunFor(1min);
  EXPECT_EQ(first.reported_lost.size(), kLinks);
  for (const auto& [port, lost] : first.reported_lost) EXPECT_GE(lost, kProbesUntilSilent);
  const Totals later = RunFor(5min);
  EXPECT_LE(later.sent, healthy * 2 / 3);
  EXPECT_LE(later.most_in_a_round, kLinks + 64);
}

TEST_F(ProbeRate, HeavyLossEverywhereStaysWithinTheBudget) {
  lossy_ = true;
  const Totals totals = RunFor(5min);
  EXPECT_LE(totals.most_in_a_round, kLinks + 64 + 512);
  EXPECT_EQ(totals.reported_lost.size(), kLinks);
}

}  // namespace
}  // namespace ualink
