// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/change.h"
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

class TakeoverTest : public ReconcilerTest {
 protected:
  using ReconcilerTest::ReconcilerTest;

  static Intent Nothing() { return {.fabric = {FabricId(2), kRack.name, kRack.profile}}; }

  void StartWith(const Intent& disk) {
    bed_.disk = disk;
    bed_.device_writes = 0;
    Restart();
  }
  std::vector<std::string> Differences() {
    std::vector<std::string> lines;
    for (const Difference& difference : bed_.snapshot().differences) {
      lines.push_back(difference.vpod + ": " + difference.detail);
    }
    return lines;
  }
};

TEST_F(TakeoverTest, LostStateIsRebuiltFromTheDevicesUnderTraffic) {
  Create("train", {0, 1, 4});
  Create("serve", {2, 5});
  Restart();
  const Snapshot old = bed_.snapshot();
  KeepTraffic(0, 4);
  StartWith(Nothing());
  EXPECT_EQ(bed_.device_writes, 0);
  EXPECT_THAT(Differences(), ElementsAre("serve: accelerators 2,5", "train: accelerators 0-1,4"));
  Do(AdoptRack{});
  EXPECT_EQ(bed_.device_writes, kRack.accelerators());
  EXPECT_EQ(Members("train"), "0-1,4");
  EXPECT_TRUE(Vpod("train").record.labels.contains("ualink/labels-lost"));
  EXPECT_EQ(Vpod("train").state, VpodState::kReady);
  const FabricRecord& fabric = bed_.snapshot().fabric;
  EXPECT_GT(fabric.term, old.fabric.term);
  EXPECT_NE(EpochOf(fabric), EpochOf(old.fabric));
  EXPECT_GT(fabric.first_event, old.last_event().Next());
  const std::string etag = VpodEtag(old.fabric.id, old.vpods.at("serve")->record);
  EXPECT_EQ(WhyNot(DeleteVpod{"serve", etag}), Reason::kEtagMismatch);
}

TEST_F(TakeoverTest, IdsAreTheDevicesEvenWhereTheRuleWouldGiveOthers) {
  // As if node1 had once had room for more accelerators.
  Intent shifted = bed_.disk;
  for (AcceleratorRecord& record : shifted.nodes.at(NodeSlot(1)).accelerators) {
    record.id = Id(record.id.value() + 100);
  }
  StartWith(shifted);
  Create("a", {0, 104});
  StartWith(Nothing());
  Do(AdoptRack{});
  EXPECT_EQ(Members("a"), "0,104");
  EXPECT_EQ(bed_.device_writes, kRack.accelerators());
}

TEST_F(TakeoverTest, AnOldStateWritesNothingAndLetsNoDepartedTenantBack) {
  Do(CreateVpod{"stays", {0, 1, 4}, 0, {{"team", "a"}}});
  Create("departs", {2, 5});
  Create("gains", {3});
  const Intent old = bed_.disk;
  Delete("departs");
  Do(MoveMembers{"stays", "gains", {1}});
  KeepTraffic(0, 4);
  for (const bool by_hand : {true, false}) {
    // The switches answer long before the nodes that could tell that the state is old.
    for (int node : {0, 1}) bed_.SetNode(node, true, Condition::kCutOff);
    bed_.device_writes = 0;
    if (by_hand) {
      bed_.disk = old;
      bed_.RestartManager();
    } else {
      Do(RestoreState{old, /*force=*/true});
    }
    bed_.RunFor(seconds(10));
    for (int node : {0, 1}) bed_.SetNode(node, true);
    Restart();
    EXPECT_EQ(bed_.device_writes, 0);
    EXPECT_THAT(Differences(),
                ElementsAre("departs: accelerators 2,5", "gains: gains accelerator 1",
                            "stays: loses accelerator 1"));
    Do(AdoptRack{});
    EXPECT_EQ(PathsInUse(2, 5), 0);
    EXPECT_EQ(Members("gains"), "1,3");
    EXPECT_EQ(Vpod("stays").record.labels.at("team"), "a");
  }
}

TEST_F(TakeoverTest, ANodeAndASwitchThatMissedADeletionDoNotBringItBack) {
  Create("departs", {4, 5});
  Create("shrinks", {0, 6});
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  Do(DeleteVpod{.name = "departs", .force = true});
  Do(RemoveMembers{"shrinks", {6}, /*force=*/true});
  bed_.SetNode(1, true);
  bed_.SetSwitch(0, true);
  StartWith(Nothing());
  ASSERT_NE(bed_.devices().config(4)->vpod, kNoVpod);
  Do(AdoptRack{});
  EXPECT_EQ(bed_.snapshot().vpods.size(), 1U);
  EXPECT_EQ(Members("shrinks"), "0");
  EXPECT_THAT(FindPaths(bed_.devices()), IsEmpty());
}

TEST_F(TakeoverTest, PartsThatLostPowerMeanwhileAreStillMembers) {
  Create("a", {0, 4});
  for (const bool power : {false, true}) {
    bed_.SetNode(1, power);
    for (int index = 0; index < 4; ++index) bed_.SetSwitch(index, power);
  }
  StartWith(Nothing());
  Do(AdoptRack{});
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(TakeoverTest, ItWaitsForWhatCarriesTrafficAndHasNotBeenRead) {
  Create("across", {0, 4});
  for (const bool is_node : {true, false}) {
    bed_.SetNode(1, true, is_node ? Condition::kCutOff : Condition::kFine);
    bed_.SetSwitch(0, true, is_node ? Condition::kFine : Condition::kCutOff);
    StartWith(Nothing());
    EXPECT_EQ(WhyNot(AdoptRack{}), Reason::kDevicesMissing);
  }
  Do(AdoptRack{/*force=*/true});
  EXPECT_EQ(PathsInUse(0, 4), 5);
}

TEST_F(TakeoverTest, ABackupBringsItsVpodsToARackThatHoldsNone) {
  Create("a", {0, 4});
  const Intent backup = bed_.reconciler().Export();
  for (const bool power : {false, true}) {
    for (int node : {0, 1}) bed_.SetNode(node, power);
    for (int index = 0; index < kRack.switches(); ++index) bed_.SetSwitch(index, power);
  }
  StartWith(Nothing());
  Do(RestoreState{backup});
  EXPECT_EQ(WhyNot(CreateVpod{"b", {1}}), Reason::kWritesHeld);
  Do(AdoptRack{});
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(TakeoverTest, ABackupThatIsForeignOrUnsoundChangesNothing) {
  Create("a", {0, 4});
  Intent foreign = bed_.disk;
  foreign.fabric.domain = "other";
  Intent unsound = bed_.disk;
  unsound.nodes.erase(NodeSlot(1));
  for (const Intent& backup : {foreign, unsound}) {
    EXPECT_EQ(WhyNot(RestoreState{backup}), Reason::kInvalidBackup);
  }
  EXPECT_TRUE(bed_.snapshot().settled());
}

TEST_F(TakeoverTest, ABackupsDrainsStandOnlyWhereTheDevicesAgree) {
  Do(DrainPart{{PartKind::kNode, "node1"}});
  Do(DrainPart{{PartKind::kTray, "tray0"}});
  const Intent backup = bed_.reconciler().Export();
  Do(UndrainPart{{PartKind::kNode, "node1"}});
  Create("a", {0, 4});
  KeepTraffic(0, 4);
  Do(RestoreState{backup, /*force=*/true});
  Do(AdoptRack{});
  EXPECT_EQ(PathsInUse(0, 4), 4);
  EXPECT_THAT(TakeEvents(EventKind::kStateAdopted), ElementsAre(HasSubstr("node1 is in use")));
}

TEST_F(TakeoverTest, ADrainThatANodeHasYetToHearOfOutlivesARestore) {
  Create("a", {0, 4});
  const Intent backup = bed_.reconciler().Export();
  bed_.SetNode(1, true, Condition::kCutOff);
  Do(DrainPart{{PartKind::kTray, "tray0"}});
  Do(RestoreState{backup, /*force=*/true});
  bed_.SetNode(1, true);
  bed_.RunFor(seconds(10));
  Do(AdoptRack{});
  EXPECT_EQ(bed_.snapshot().drains.size(), 1U);
  EXPECT_EQ(PathsInUse(4, 0), 4);
}

TEST_F(TakeoverTest, AVpodThatAMemberNeverGotStaysPending) {
  bed_.SetNode(1, true, Condition::kHung);
  Create("a", {0, 4});
  bed_.SetNode(1, true, Condition::kCutOff);
  Do(AdoptRack{/*force=*/true});
  bed_.RunFor(seconds(100));
  ASSERT_EQ(Members("a"), "0,4");
  EXPECT_EQ(Vpod("a").state, VpodState::kPending);
}

TEST_F(TakeoverTest, AMemberThatJoinedWithMostLinksDownStays) {
  for (size_t cable = 0; cable < 4; ++cable) bed_.devices().SetPlugged(cable, false);
  bed_.Drain();
  Create("a", {0, 4});
  Do(AdoptRack{});
  EXPECT_EQ(PathsInUse(0, 4), 2);
}

TEST_F(TakeoverTest, ADeletedVpodStaysDeletedThroughTwoTakeovers) {
  Create("a", {0, 4});
  const Intent backup = bed_.reconciler().Export();
  Delete("a");
  StartWith(Nothing());
  Do(AdoptRack{});
  Do(RestoreState{backup, /*force=*/true});
  Do(AdoptRack{});
  EXPECT_TRUE(bed_.snapshot().vpods.empty());
}

TEST_F(TakeoverTest, ASilentNodeThatGainedAMemberSinceTheBackupIsWaitedFor) {
  Create("a", {4});
  const Intent backup = bed_.reconciler().Export();
  Do(AddMembers{"a", {5}});
  bed_.SetNode(1, true, Condition::kCutOff);
  Do(RestoreState{backup, /*force=*/true});
  bed_.RunFor(seconds(100));
  EXPECT_EQ(WhyNot(AdoptRack{}), Reason::kDevicesMissing);
}

TEST_F(TakeoverTest, ABackupsEmptyVpodGivesWayToItsNamesake) {
  Do(ApplyLayout{{{"a"}}});
  const Intent backup = bed_.reconciler().Export();
  Delete("a");
  Create("a", {0});
  Do(RestoreState{backup, /*force=*/true});
  Do(AdoptRack{});
  EXPECT_EQ(bed_.snapshot().vpods.size(), 1U);
  EXPECT_EQ(Members("a"), "0");
}

TEST_F(TakeoverTest, NothingLaysClaimToARackThatHasNotBeenRead) {
  Create("a", {0, 4});
  for (int node : {0, 1}) bed_.SetNode(node, true, Condition::kCutOff);
  StartWith(Nothing());
  EXPECT_EQ(WhyNot(ResetRack{}), Reason::kDevicesMissing);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"empty"}}}), Reason::kDevicesMissing);
}

TEST_F(TakeoverTest, AResetCleansARackThatTheStateNeverKnew) {
  Create("a", {0, 4});
  StartWith(Nothing());
  EXPECT_EQ(WhyNot(ResetRack{}), Reason::kWouldCutVpod);
  Do(ResetRack{/*force=*/true});
  EXPECT_TRUE(bed_.snapshot().settled() && bed_.disk.vpods.empty());
  EXPECT_THAT(bed_.devices().tables(0).vlans, IsEmpty());
  EXPECT_EQ(bed_.devices().config(4)->vpod, kNoVpod);
}

TEST_F(TakeoverTest, EachSpareSwitchIsOutbidWhateverTheOrderOfTheirTerms) {
  Create("a", {0, 4});
  for (const auto& [index, term] : {std::pair(0, Term(50)), std::pair(1, Term(20))}) {
    bed_.SetSwitch(index, false);
    bed_.devices().ReplaceSwitch(index);
    bed_.SetSwitch(index, true);
    bed_.devices().Connect(index, {{term, 1}});
    bed_.RunFor(seconds(10));
  }
  EXPECT_EQ(bed_.disk.fabric.term, Term(51));
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(TakeoverTest, TheEarlierManagerGivesUp) {
  Create("a", {0, 4});
  const Intent old = bed_.disk;
  StartWith(Nothing());
  Do(AdoptRack{});
  const SimManager& earlier = bed_.StartRival(old);
  bed_.RunFor(seconds(100));
  EXPECT_THAT(earlier.snapshot().writes_held(), HasSubstr("most switches refuse term 2"));
  EXPECT_TRUE(bed_.snapshot().settled());
}

class TakeoverWithTenants : public TakeoverTest {
 protected:
  TakeoverWithTenants()
      : TakeoverTest(kRack, {.tenants = {{"acme", {8, 8}}, {"zenith", {8, 8}}}}) {}

  static CreateVpod Of(const std::string& tenant, uint32_t member) {
    return {.name = fmt::format("v{}", member), .accelerators = {member}, .tenant = tenant};
  }
};

TEST_F(TakeoverWithTenants, ANodeWhoseLastTenantIsForgottenWaitsToBeCleaned) {
  const Intent backup = bed_.reconciler().Export();
  Do(Of("acme", 0));
  Do(Of("acme", 4));
  Delete("v4");
  for (const bool with_backup : {false, true}) {
    StartWith(Nothing());
    if (with_backup) Do(RestoreState{backup});
    Do(AdoptRack{});
    EXPECT_THAT(TakeEvents(EventKind::kStateAdopted), ElementsAre(HasSubstr("have used node1")));
    EXPECT_THAT(MessageOf(bed_.Change(Of("zenith", 5))), HasSubstr("may be any tenant's"));
  }
  Do(Of("acme", 1));
  Do(ReclaimNode{"node1"});
  Do(Of("zenith", 5));
}

TEST_F(TakeoverWithTenants, AResetOfALostStateFreesNoTenantsNode) {
  Do(Of("acme", 0));
  StartWith(Nothing());
  Do(ResetRack{/*force=*/true});
  EXPECT_THAT(MessageOf(bed_.Change(Of("zenith", 1))), HasSubstr("is acme's until it is cleaned"));
}

TEST_F(TakeoverWithTenants, ARestoreOverASoundStateLeavesCleanNodesClean) {
  Do(Of("acme", 0));
  Do(RestoreState{bed_.reconciler().Export(), /*force=*/true});
  Do(AdoptRack{});
  Do(Of("zenith", 4));
}

}  // namespace
}  // namespace ualink
