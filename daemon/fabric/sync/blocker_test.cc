// SPDX-License-Identifier: Apache-2.0
// Accelerators that hold their configuration, while another driver of their host disagrees.

#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

// The simulated devices know no blockers, so each of their reports is followed by one that has it.
class Blockers : public ReconcilerTest {
 protected:
  void Block(int id, const std::string& cause, const std::string& step = "set it by hand") {
    AcceleratorReport report = bed_.devices().Hello(id / 4).accelerators.at(id % 4);
    report.blocker = cause;
    report.blocker_step = step;
    const NodeSlot slot(static_cast<uint16_t>(id / 4));
    ASSERT_EQ(bed_.reconciler().NodeUpdated(slot, {.accelerators = {report}}), absl::OkStatus());
    bed_.Drain();
  }

  // The accelerator takes its next write, and confirms it with a blocker.
  void ChangeAndBlock(const Request& request, int id, AcceleratorConfig applied) {
    bed_.SetNode(id / 4, true, Condition::kHung);
    Do(request);
    applied.stamp.generation = Generation(1'000'000);
    bed_.devices().Configure(id / 4, bed_.devices().Guid(id / 4, id % 4), applied);
    Block(id, "is still in vPod 1");
  }
};

TEST_F(Blockers, AVpodIsPendingWhileAMemberIsBlockedAndSaysWhatToDo) {
  Create("train", {0, 4});
  Block(4, "is not activated", "");
  EXPECT_EQ(Vpod("train").state, VpodState::kPending);
  EXPECT_EQ(Vpod("train").health, VpodHealth::kHealthy);
  Block(4, "is not activated");
  EXPECT_THAT(TextsOf(Vpod("train").pending),
              ElementsAre("accelerator 4 is not activated; set it by hand"));
  EXPECT_EQ(Vpod("train").health, VpodHealth::kDegraded);
  EXPECT_FALSE(bed_.snapshot().settled());
  Block(4, "");
  EXPECT_EQ(Vpod("train").state, VpodState::kReady);
}

TEST_F(Blockers, ALeaverThatIsBlockedIsQuarantinedAndHoldsUpNoOtherHost) {
  const AcceleratorConfig none = bed_.devices().config(4).value();
  Create("train", {0, 4});
  ChangeAndBlock(RemoveMembers{"train", {4}}, 4, none);
  EXPECT_EQ(Vpod("train").state, VpodState::kReady);
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kQuarantined);
  EXPECT_THAT(MessageOf(bed_.Change(CreateVpod{"serve", {4}})),
              HasSubstr("is still in vPod 1; set it by hand"));
  Block(4, "");
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kFree);
}

}  // namespace
}  // namespace ualink
