// SPDX-License-Identifier: Apache-2.0
// The choice of algorithm, an operator's program, and the switch's signal on its way to them.
#include <gtest/gtest.h>
#include <linux/ualink_congestion.h>

#include "tests/model/cases.h"

namespace ualink::model {
namespace {

constexpr Plane kMarks = {.mark_above_bytes = kUsualMark};

TEST(Nscc, FillsALinkWhoseRateItIsNotTold) {
  for (const double gigabits : {10, 400}) {
    const Plane plane = {.gigabits = gigabits, .round_trip = 50us};
    EXPECT_GE(SteadyGigabits({.plane = plane, .algorithm = "nscc"}, 2ms), 0.9 * gigabits);
  }
}

TEST(Nscc, HoldsItsTargetDelayWhereTheSwitchMarks) {
  const IncastResult result = Incast({.hosts = 9, .plane = kMarks, .algorithm = "nscc"}, 10ms);
  EXPECT_GE(result.gigabits, 90);
  EXPECT_GE(result.fairness, 0.9);
  EXPECT_LE(result.p99_queue_bytes, 1.2 * kMarks.PipeBytes());
}

// Halving the rate leaves a queue of twice the target, and only marks may take that away.
TEST(Nscc, ShrinksToItsTargetOnlyWhenMarked) {
  for (const bool marks : {false, true}) {
    Network network({.algorithm = "nscc"});
    Stream stream(network, {});
    stream.Start();
    network.Run(1ms);
    Plane& plane = network.plane(0);
    plane.switch_gigabits = plane.gigabits / 2;
    if (marks) plane.mark_above_bytes = 50'000;
    network.Run(10ms);
    network.statistics().longest_switch_queue = 0;
    network.Run(1ms);
    EXPECT_EQ(network.statistics().longest_switch_queue < 0.8 * plane.PipeBytes(), marks);
  }
}

TEST(Algorithm, TheDefaultDropsLessOfAnIncastThanNscc) {
  for (const Plane& plane : {Plane(), kMarks}) {
    EXPECT_LT(Incast({.hosts = 72, .plane = plane}, 2ms).dropped,
              Incast({.hosts = 72, .plane = plane, .algorithm = "nscc"}, 2ms).dropped);
  }
}

// Stands for a BPF program on the tracepoint.
class Program : public testing::Test {
 protected:
  Program() {
    shim_program = [](ualink_window_update* update) { body(*update); };
  }
  ~Program() override { shim_program = nullptr; }

  static inline std::function<void(ualink_window_update&)> body;
};

TEST_F(Program, SetsTheWindow) {
  body = [](ualink_window_update& update) { update.window = 50'000; };
  EXPECT_NEAR(SteadyGigabits({}, 2ms), 100 * 50'000 / Plane().PipeBytes(), 5);
}

TEST_F(Program, CannotLeaveTheLimitsOrChangeAnythingElse) {
  for (const uint32_t wanted : {0U, UINT32_MAX}) {
    uint64_t calls = 0;
    body = [&](ualink_window_update& update) {
      if (update.source != 0) return;
      if (calls > 0) {
        ASSERT_EQ(update.last_window, wanted ? UALINK_MAX_SEND_WINDOW : UALINK_MIN_SEND_WINDOW);
      }
      ASSERT_EQ(update.state[1], calls);
      memset(&update, 0xff, sizeof(update));
      update.window = wanted;
      update.state[1] = ++calls;
    };
    EXPECT_GT(SteadyGigabits({}, 1ms), 0.5);
    EXPECT_GT(calls, 100);
  }
}

TEST_F(Program, IsToldOfLosses) {
  uint64_t lost = 0;
  body = [&](ualink_window_update& update) { lost += update.lost_bytes; };
  StallAfterOneLoss({}, 1ms);
  EXPECT_NEAR(lost, 8192, 256);
}

// A store's queue comes back in the ACK, and a load's is on the ACK's own way.
TEST_F(Program, IsToldOfTheSwitchsQueueOnEitherWay) {
  constexpr double kBand = 32 << 10;
  for (const ualink_opcode opcode : {UALINK_OP_STORE, UALINK_OP_LOAD}) {
    uint32_t told = 0;
    body = [&](ualink_window_update& update) {
      told = update.queue_bytes;
      update.window = 100'000;
    };
    const IncastResult result = Incast({.hosts = 8, .plane = kMarks}, 2ms, opcode);
    EXPECT_GT(result.p99_queue_bytes, 400'000);
    EXPECT_NEAR(told, result.p99_queue_bytes, 3 * kBand);
  }
}

}  // namespace
}  // namespace ualink::model
