// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/background_timer.h"

#include <gtest/gtest.h>

namespace ualink {
namespace {

TEST(BackgroundTimer, PausesGrowOnABusyHostAndShrinkAgain) {
  using namespace std::chrono_literals;
  BackgroundTimer timer;
  timer.RecordWakeUp(5ms);
  EXPECT_EQ(timer.Stretched(5s), 5s);
  timer.RecordWakeUp(300ms);
  EXPECT_EQ(timer.Stretched(5s), 10s);
  for (int wake_up = 0; wake_up < 100; ++wake_up) timer.RecordWakeUp(1min);
  EXPECT_EQ(timer.Stretched(5s), 20s);
  for (int wake_up = 0; wake_up < 3; ++wake_up) timer.RecordWakeUp(5ms);
  EXPECT_EQ(timer.Stretched(5s), 5s);
}

}  // namespace
}  // namespace ualink
