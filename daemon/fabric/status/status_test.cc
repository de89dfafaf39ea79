// SPDX-License-Identifier: Apache-2.0
// Whatever the reconciler knows of a fault, its status and its choices reflect.
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

class StatusTest : public ReconcilerTest {
 protected:
  using ReconcilerTest::ReconcilerTest;

  Health Domain() { return DomainHealth(bed_.snapshot()); }
  const NodeView& Node(int slot) {
    return *bed_.snapshot().nodes.at(NodeSlot(static_cast<uint16_t>(slot)));
  }

  void Open(int accelerator, size_t port, LinkFault fault, bool out_of_use) {
    const std::string name = fmt::format("{}/{}", accelerator, port);
    const FindingRecord finding{.kind = "bad",
                                .part = name,
                                .parts = {{"link", name}},
                                .subject = "link " + name,
                                .predicate = "is bad",
                                .next_step = "mend it",
                                .links = {PartId::Link(Id(accelerator), port)},
                                .fault = fault,
                                .out_of_use = out_of_use};
    bed_.reconciler().UpdateFindings({{finding.Key(), finding}});
    bed_.Drain();
  }
  void Unplug(int accelerator, int port, bool unplugged = true) {
    bed_.devices().SetPlugged(accelerator * 6 + port, !unplugged);
    bed_.Drain();
  }
};

TEST_F(StatusTest, ADrainDegradesTheDomain) {
  EXPECT_EQ(Domain(), Health::kHealthy);
  for (const char* tray : {"tray0", "tray1"}) Do(DrainPart{{PartKind::kTray, tray}});
  EXPECT_EQ(Domain(), Health::kDegraded);
  Do(DrainPart{{PartKind::kTray, "tray2"}});
  EXPECT_EQ(Domain(), Health::kDown);
}

TEST_F(StatusTest, AWedgedNodeIsNamedAndThenAvoided) {
  bed_.SetNode(0, true, Condition::kHung);
  Do(CreateVpod{.name = "a", .size = 1});
  ASSERT_EQ(Members("a"), "0");
  bed_.RunFor(kDefaults.device_timeout);
  const Time overdue = bed_.now();
  bed_.RunFor(seconds(30));
  EXPECT_EQ(Node(0).condition->why.code, ConditionCode::kWriteOverdue);
  EXPECT_EQ(Node(0).condition->since, overdue);
  EXPECT_EQ(Domain(), Health::kDegraded);
  EXPECT_NE(Vpod("a").health, VpodHealth::kHealthy);
  EXPECT_EQ(FitnessOf(bed_.snapshot(), Accelerator(3)).fitness, Fitness::kUnsound);

  Do(CreateVpod{.name = "b", .size = 2});
  EXPECT_EQ(Members("b"), "4-5");
}

TEST_F(StatusTest, ANodeThatFailedAWriteIsAvoidedForAWhileAfterItsVpodIsGone) {
  bed_.SetNode(0, true, Condition::kHung);
  Create("a", {0});
  bed_.RunFor(kDefaults.device_timeout);
  Delete("a");
  // As its watchdog would.
  bed_.SetNode(0, true, Condition::kCutOff);
  bed_.SetNode(0, true);
  bed_.RunFor(seconds(10));
  ASSERT_EQ(Node(0).state, DeviceState::kReady);
  Do(CreateVpod{.name = "b", .size = 4});
  EXPECT_EQ(Members("b"), "4-7");
  bed_.RunFor(std::chrono::minutes(10));
  EXPECT_TRUE(FitnessOf(bed_.snapshot(), Node(0)).fit());
}

TEST_F(StatusTest, NoMemberIsBlamedForATray) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 1, 4, 5}, .floor = {5, 6}});
  SetTray(1, false);
  bed_.RunFor(seconds(10));
  EXPECT_THAT(TakeEvents(EventKind::kVpodBelowFloor),
              ElementsAre("vpod a is at 2/3 of its bandwidth, below its floor of 5/6; no member is "
                          "to blame: 4 of 6 paths are left without tray1-sw0, tray1-sw1"));
  Unplug(5, 0);
  EXPECT_THAT(Vpod("a").weak_members, ElementsAre(Id(5)));
}

TEST_F(StatusTest, LosingTheManagementNetworkCostsNoBandwidth) {
  Create("a", {0, 4});
  for (int node : {0, 1}) bed_.SetNode(node, true, Condition::kCutOff);
  for (int index = 0; index < kRack.switches(); ++index)
    bed_.SetSwitch(index, true, Condition::kCutOff);
  bed_.RunFor(seconds(30));
  EXPECT_EQ(Vpod("a").health, VpodHealth::kUnknown);
  EXPECT_EQ(Vpod("a").bandwidth.Text(), "1/1");
}

TEST_F(StatusTest, ASilentMemberHidesNoFaultThatIsKnown) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 4}, .floor = {5, 6}});
  bed_.SetNode(1, true, Condition::kCutOff);
  SetTray(1, false);
  bed_.RunFor(seconds(10));
  EXPECT_EQ(Vpod("a").health, VpodHealth::kDegraded);
  EXPECT_THAT(Vpod("a").detail, HasSubstr(", and node1 does not report accelerator 4"));
  EXPECT_THAT(TakeEvents(EventKind::kVpodBelowFloor), ElementsAre(HasSubstr("at 2/3")));
  for (int port = 0; port < 6; ++port) Unplug(0, port);
  EXPECT_EQ(Vpod("a").health, VpodHealth::kPartitioned);
}

TEST_F(StatusTest, ASwitchLastSeenWithoutItsTablesCountsAsNoPath) {
  Create("a", {0, 4});
  // This keeps the manager from programming it.
  bed_.disk_full = true;
  bed_.SetSwitch(0, false);
  bed_.SetSwitch(0, true);
  bed_.RunFor(seconds(10));
  ASSERT_EQ(Vpod("a").bandwidth.Text(), "5/6");
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.disk_full = false;
  bed_.RunFor(seconds(60));
  EXPECT_EQ(Vpod("a").bandwidth.Text(), "5/6");
  bed_.RestartManager();
  bed_.RunFor(2 * kDefaults.device_timeout);
  EXPECT_EQ(Vpod("a").bandwidth.Text(), "5/6");
  bed_.SetSwitch(0, true);
  bed_.RunFor(seconds(60));
  EXPECT_EQ(Vpod("a").health, VpodHealth::kHealthy);
}

TEST_F(StatusTest, AShortDipOfBandwidthHasAnEvent) {
  Create("a", {0, 4});
  for (const int port : {0, 1, 2}) Unplug(0, port);
  for (const int port : {2, 1}) Unplug(0, port, false);
  bed_.RunFor(seconds(10));
  EXPECT_THAT(TakeEvents(EventKind::kVpodHealth),
              ElementsAre(HasSubstr("to 5/6"), HasSubstr("to 1/2"), HasSubstr("to 5/6")));
}

TEST_F(StatusTest, AFaultCountsAtOnceButCutsNothingUntilItIsProven) {
  Create("a", {0, 4});
  Open(4, 1, LinkFault::kLossy, false);
  EXPECT_EQ(Vpod("a").health, VpodHealth::kDegraded);
  EXPECT_EQ(Vpod("a").detail, "link 4/1 is bad");
  Open(4, 1, LinkFault::kSilent, false);
  EXPECT_EQ(Vpod("a").bandwidth.Text(), "5/6");
  EXPECT_EQ(Node(1).health(), Health::kDegraded);
  EXPECT_EQ(PathsInUse(0, 4), 6);
  Open(4, 1, LinkFault::kSilent, true);
  EXPECT_EQ(PathsInUse(0, 4), 5);
  EXPECT_EQ(PathsInUse(4, 0), 5);
  EXPECT_THAT(TakeEvents(EventKind::kFindingOpened), ElementsAre("link 4/1 is bad; mend it"));
}

TEST_F(StatusTest, ALinkStaysOutOfUseThroughARestartUntilItIsUndrained) {
  Create("a", {0, 4});
  Open(4, 1, LinkFault::kLossy, true);
  const int writes = bed_.device_writes;
  Restart();
  EXPECT_EQ(bed_.device_writes, writes);
  EXPECT_TRUE(Accelerator(4).links[1].out_of_use);
  Do(UndrainPart{{PartKind::kLink, "4/1"}});
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_EQ(TakeEvents(EventKind::kFindingClosed).size(), 1U);
  EXPECT_THAT(bed_.disk.findings, IsEmpty());
}

TEST_F(StatusTest, AFaultyLinkIsUsedWhileItIsAPairsLastPath) {
  Create("a", {0, 4});
  Open(4, 0, LinkFault::kLossy, true);
  for (int port = 1; port < 6; ++port) Unplug(0, port);
  EXPECT_EQ(PathsInUse(0, 4), 1);
  EXPECT_EQ(Vpod("a").health, VpodHealth::kDegraded);
  EXPECT_THAT(Accelerator(4).links[0].detail, HasSubstr("last path"));
  Unplug(0, 1, false);
  EXPECT_TRUE(Accelerator(4).links[0].out_of_use);
}

TEST_F(StatusTest, ALastPathIsUsedEvenIfItIsLossyAndFlaps) {
  Create("a", {0, 4});
  Open(4, 0, LinkFault::kLossy, true);
  for (int flap = 0; flap < kDefaults.flap_count; ++flap) {
    Unplug(4, 0);
    Unplug(4, 0, false);
  }
  ASSERT_TRUE(Accelerator(4).links[0].held_down_until);
  for (int port = 1; port < 6; ++port) Unplug(4, port);
  EXPECT_EQ(PathsInUse(0, 4), 1);
}

class TenantStatusTest : public StatusTest {
 protected:
  TenantStatusTest() : StatusTest(kRack, {.tenants = {{"acme", {8, 8}}}}) {}
};

TEST_F(TenantStatusTest, AFindingIsNotQuotedToATenant) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 4}, .tenant = "acme"});
  Open(4, 1, LinkFault::kLossy, false);
  EXPECT_EQ(Vpod("a").detail, "a link is faulty");
  Open(5, 1, LinkFault::kLossy, false);
  const absl::StatusOr<Plan> plan =
      bed_.reconciler().PlanFor(CreateVpod{.name = "b", .accelerators = {1, 5}}, {}, "acme");
  ASSERT_EQ(plan.status(), absl::OkStatus());
  EXPECT_THAT(plan->vpods.at(0).findings, IsEmpty());
}

TEST_F(StatusTest, SizeAvoidsAFaultyLink) {
  Open(0, 0, LinkFault::kLossy, false);
  Do(CreateVpod{.name = "a", .size = 4});
  EXPECT_EQ(Members("a"), "4-7");
}

}  // namespace
}  // namespace ualink
