// SPDX-License-Identifier: Apache-2.0
#include "absl/strings/ascii.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/plan/change.h"
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using MembersTest = ReconcilerTest;

TEST_F(MembersTest, ThoseThatStayKeepTheirPaths) {
  Create("a", {0, 1, 4});
  Create("b", {2, 5});
  KeepTraffic(0, 4);
  Do(AddMembers{"a", {6}});
  EXPECT_EQ(PathsInUse(0, 6), 6);
  Do(RemoveMembers{"a", {6}});
  EXPECT_EQ(PathsInUse(0, 6), 0);
  Do(MoveMembers{"a", "b", {1}});
  EXPECT_EQ(PathsInUse(1, 4), 0);
  EXPECT_EQ(PathsInUse(1, 5), 6);
  EXPECT_EQ(Vpod("a").state, VpodState::kReady);
}

TEST_F(MembersTest, TheyAreNamedByIdGuidOrNode) {
  MemberList list = {0};
  list.guids = {absl::AsciiStrToUpper(Accelerator(1).guid), Accelerator(2).guid.substr(2)};
  list.nodes = {"node1"};
  Do(CreateVpod{"a", list});
  EXPECT_EQ(Members("a"), "0-2,4-7");
  MemberList node0;
  node0.nodes = {"node0"};
  Do(RemoveMembers{"a", node0});
  EXPECT_EQ(Members("a"), "4-7");
  EXPECT_EQ(WhyNot(RemoveMembers{"a", node0}), Reason::kNotAMember);
  list.guids = {""};
  EXPECT_EQ(WhyNot(AddMembers{"a", list}), Reason::kNotFound);
}

TEST_F(MembersTest, AddingBySizeFinishesANodeThatIsBegun) {
  Create("other", {0, 1, 2});
  Create("a", {4});
  Do(AddMembers{.name = "a", .size = 1});
  EXPECT_EQ(Members("a"), "4-5");
}

TEST_F(MembersTest, AnEmptiedVpodLeavesTheSwitchesCleanByTheTimeItIsReady) {
  Create("a", {0, 4});
  ASSERT_TRUE(bed_.Change(RemoveMembers{"a", {0, 4}}).ok());
  while (Vpod("a").state != VpodState::kReady) {
    if (!bed_.Deliver()) bed_.reconciler().Step();
  }
  for (int index = 0; index < kRack.switches(); ++index) {
    EXPECT_THAT(bed_.devices().tables(index).vlans, IsEmpty());
  }
  Do(AddMembers{"a", {1, 5}});
  EXPECT_EQ(PathsInUse(1, 5), 6);
}

TEST_F(MembersTest, OnlyTheLeaversWindowsNeedForce) {
  Create("a", {0, 1, 4});
  bed_.devices().SetOpenWindows(0, 2);
  bed_.Drain();
  Do(RemoveMembers{"a", {1}});
  EXPECT_EQ(WhyNot(RemoveMembers{"a", {0}}), Reason::kVpodBusy);
  EXPECT_EQ(WhyNot(ApplyLayout{.prune = true}), Reason::kVpodBusy);
  Do(RemoveMembers{"a", {0}, /*force=*/true});
}

TEST_F(MembersTest, AMoveSucceedsWithADeadMemberAndAnUnreachableSwitch) {
  Create("a", {0, 1, 4});
  Create("b", {2});
  bed_.SetNode(1, false);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_EQ(WhyNot(MoveMembers{"a", "b", {4}}), Reason::kAcceleratorUnavailable);
  Do(MoveMembers{"a", "b", {1}});
  Do(AddMembers{"a", {3}});
  for (const char* name : {"a", "b"}) EXPECT_EQ(Vpod(name).state, VpodState::kReady);
  bed_.after_each_message = [&] {
    for (const Path& path : FindPaths(bed_.devices())) {
      ASSERT_FALSE(path.from == 1 && path.to != 2) << path.to;
    }
  };
  bed_.SetNode(1, true);
  bed_.Drain();
  bed_.SetSwitch(0, true);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(3, 4), 6);
}

TEST_F(MembersTest, ASilentMemberHoldsUpAnAdditionButNoRemoval) {
  Create("a", {0, 1, 4});
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  const Time lost = bed_.now();
  bed_.RunFor(seconds(5));
  Do(RemoveMembers{"a", {1}});
  EXPECT_EQ(Vpod("a").state, VpodState::kReady);
  EXPECT_EQ(Vpod("a").last_contact, lost);
  Do(AddMembers{"a", {2}});
  Restart();
  ASSERT_EQ(Vpod("a").pending.size(), 1U);
  EXPECT_EQ(Vpod("a").pending[0].name, "node1");
}

TEST_F(MembersTest, ANodeThatCannotChangeThemLiveNeedsForceWhileBusy) {
  auto traits = bed_.devices().node_traits(1);
  traits.capabilities = {"lldp", "from-the-future"};
  traits.versions["agent"] = "99.0";
  bed_.devices().SetNodeTraits(1, traits);
  Restart();
  Create("a", {0, 4});
  Do(AddMembers{"a", {1}});
  bed_.devices().SetOpenWindows(0, 1);
  bed_.Drain();
  EXPECT_EQ(WhyNot(AddMembers{"a", {2}}), Reason::kWouldCutVpod);
  EXPECT_EQ(WhyNot(DrainPart{{PartKind::kTray, "tray0"}}), Reason::kWouldCutVpod);
  traits.required_capabilities = {"teleport"};
  bed_.devices().SetNodeTraits(1, traits);
  Restart();
  EXPECT_THAT(bed_.snapshot().kept_out.at(0).why.Text(), HasSubstr("needs \"teleport\""));
}

TEST_F(MembersTest, AnEtagMustBeTheDomainsOrANamedVpods) {
  Create("a", {0, 1});
  Create("b", {4});
  Do(MoveMembers{"a", "b", {1}});
  const auto etag = [&](const char* name) { return VpodEtag(FabricId(1), Vpod(name).record); };
  const std::string domain = DomainEtag(bed_.snapshot().fabric);
  const std::string a = etag("a");
  const UpdateVpod label{"a", {{"k", "v"}}};
  EXPECT_EQ(ReasonOf(bed_.Change(label, {etag("b")})), Reason::kEtagMismatch);
  EXPECT_TRUE(bed_.Change(label, {a, domain}).ok());
  for (const std::string& old : {a, domain}) {
    EXPECT_EQ(ReasonOf(bed_.Change(MoveMembers{"a", "b", {0}}, {old})), Reason::kEtagMismatch);
  }
}

using LayoutTest = ReconcilerTest;

TEST_F(LayoutTest, ItIsOneChangeAndASecondTimeNone) {
  Create("keep", {0, 1, 4});
  Create("old", {2, 5});
  KeepTraffic(0, 4);
  const ApplyLayout layout{
      .vpods = {{"keep", {0, 4, 5}, 0, {{"k", "v"}}}, {.name = "new", .size = 2}}, .prune = true};
  Do(layout);
  std::vector<std::string> details;
  for (const Difference& difference : bed_.last_plan.differences) {
    details.push_back(difference.vpod + ": " + difference.detail);
  }
  EXPECT_THAT(details, ElementsAre("keep: gains accelerator 5; loses accelerator 1; label k=\"v\"",
                                   "new: accelerators 6-7", "old: accelerators 2,5"));
  EXPECT_FALSE(bed_.snapshot().vpods.contains("old"));
  const Revision revision = bed_.disk.fabric.revision;
  Do(layout);
  EXPECT_EQ(bed_.disk.fabric.revision, revision);
}

TEST_F(LayoutTest, ARefusedOneLeavesNothingBehind) {
  Create("a", {0, 4});
  const Intent before = bed_.disk;
  EXPECT_EQ(WhyNot(ApplyLayout{{{"b", {1}}, {"c", {1}}}}), Reason::kAcceleratorTaken);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"b", {1}}, {"b", {2}}}}), Reason::kInvalidRequest);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"b", {1}}, {.name = "c", .size = 8}}}), Reason::kNotEnoughFree);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"b", {1}, 0, {}, {7, 6}}}}), Reason::kInvalidRequest);
  EXPECT_TRUE(bed_.disk.vpods == before.vpods && bed_.disk.fabric == before.fabric &&
              bed_.disk.events == before.events);
}

using EventsTest = ReconcilerTest;

TEST_F(EventsTest, ATrayLossIsOneEventAndOneForEachVpod) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 4}});
  bed_.RunFor(seconds(10));
  TakeEvents();
  SetTray(1, false);
  bed_.RunFor(seconds(100));
  const std::vector<Event> events = bed_.events;
  ASSERT_GE(events.size(), 2U);
  ASSERT_LE(events.size(), 3U);
  EXPECT_EQ(events.front().health, VpodHealth::kDegraded);
  EXPECT_THAT(TakeEvents(EventKind::kLinksDown), ElementsAre("all 16 links of tray1 lost carrier"));
  for (const Event& event : events) EXPECT_THAT(event.vpods, ElementsAre("a"));
  EXPECT_EQ(std::ranges::count(events, Fraction{2, 3}, &Event::bandwidth), 1);
}

TEST_F(EventsTest, FallingBelowTheFloorNamesTheWeakAndChangesNoMember) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 1, 4, 5}, .floor = {10, 12}});
  const auto unplug = [&](int accelerator, int port) {
    bed_.devices().SetPlugged(accelerator * 6 + port, false);
    bed_.RunFor(seconds(2));
  };
  unplug(4, 0);
  EXPECT_THAT(TakeEvents(EventKind::kVpodBelowFloor), IsEmpty());
  unplug(1, 1);
  EXPECT_THAT(TakeEvents(EventKind::kVpodBelowFloor),
              ElementsAre("vpod a is at 2/3 of its bandwidth, below its floor of 5/6; weak "
                          "members: 1,4"));
  unplug(4, 2);
  EXPECT_THAT(Vpod("a").weak_members, ElementsAre(Id(4)));
  EXPECT_EQ(Members("a"), "0-1,4-5");
  Do(UpdateVpod{.name = "a", .floor = FloorRequest{}});
  EXPECT_EQ(TakeEvents(EventKind::kVpodAboveFloor).size(), 1U);
}

TEST_F(EventsTest, ThoseThatCannotBeStoredAreLoggedOnceAndStoredLater) {
  Create("a", {0, 4});
  const EventRevision last = bed_.snapshot().last_event();
  TakeEvents();
  bed_.disk_full = true;
  bed_.devices().SetPlugged(0, false);
  bed_.RunFor(seconds(10));
  EXPECT_EQ(bed_.snapshot().last_event(), last);
  EXPECT_EQ(bed_.snapshot().writes_held(), "");
  EXPECT_EQ(TakeEvents().size(), 2U);
  bed_.disk_full = false;
  bed_.RunFor(seconds(10));
  EXPECT_EQ(bed_.snapshot().last_event(), last.Next().Next());
  EXPECT_THAT(TakeEvents(), IsEmpty());
}

TEST_F(EventsTest, OnlyTheLatestAreKept) {
  Create("a", {0});
  for (int i = 0; i < 10'050; ++i) {
    ASSERT_TRUE(bed_.Change(UpdateVpod{"a", {{"n", std::to_string(i)}}}).ok());
  }
  EXPECT_EQ(bed_.disk.events.size(), 10'000U);
  EXPECT_EQ(bed_.snapshot().events.begin()->first, bed_.disk.events.begin()->first);
}

TEST_F(EventsTest, APlannedShutdownIsNoWarning) {
  bed_.RunFor(seconds(10));
  bed_.events.clear();
  ASSERT_TRUE(bed_.reconciler().NodeUpdated(NodeSlot(1), {.shutting_down = true}).ok());
  bed_.SetNode(1, false);
  bed_.RunFor(seconds(10));
  EXPECT_EQ(std::ranges::count(bed_.events, true, &Event::bad), 0);
  EXPECT_THAT(TakeEvents(), ElementsAre("node1 is shutting down, as planned",
                                        "all 24 links of node1 lost carrier"));
}

class DrainTest : public ReconcilerTest {
 protected:
  DrainTest() { Create("a", {0, 4}); }

  void Flap(int times) {
    for (int i = 0; i < 2 * times; ++i) {
      bed_.devices().SetPlugged(0, i % 2 == 1);
      bed_.Drain();
    }
  }
};

TEST_F(DrainTest, EachKindOfPartTakesItsPathsOutOfUseBothWays) {
  const std::pair<PartName, int> parts[] = {{{PartKind::kLink, "0/1"}, 5},
                                            {{PartKind::kStation, "4/2"}, 4},
                                            {{PartKind::kSwitch, "tray1-sw0"}, 5},
                                            {{PartKind::kTray, "tray2"}, 4}};
  for (const auto& [part, left] : parts) {
    ASSERT_TRUE(bed_.Change(DrainPart{part}).ok());
    EXPECT_EQ(bed_.last_plan.vpods.at(0).bandwidth, Fraction::Of(left, 6));
    const PartId id = FindPart(bed_.snapshot(), part).value();
    while (!PendingOn(bed_.snapshot(), id).empty()) {
      if (!bed_.Deliver()) bed_.reconciler().Step();
    }
    EXPECT_EQ(PathsInUse(0, 4), left) << part.name;
    EXPECT_EQ(PathsInUse(4, 0), left) << part.name;
    EXPECT_EQ(Vpod("a").bandwidth, Fraction::Of(left, 6));
    Do(UndrainPart{part});
    EXPECT_EQ(PathsInUse(4, 0), 6);
  }
}

TEST_F(DrainTest, WhatWouldCutAVpodNeedsForce) {
  EXPECT_EQ(WhyNot(DrainPart{{PartKind::kNode, "node1"}}), Reason::kWouldCutVpod);
  SetTray(0, false);
  Do(DrainPart{{PartKind::kTray, "tray1"}});
  EXPECT_THAT(MessageOf(bed_.Change(DrainPart{{PartKind::kTray, "tray2"}})),
              HasSubstr("accelerators 0 and 4 have no other path"));
  Do(DrainPart{{PartKind::kTray, "tray2"}, /*force=*/true});
  EXPECT_EQ(Vpod("a").health, VpodHealth::kPartitioned);
  EXPECT_EQ(WhyNot(CreateVpod{"b", {1, 5}}), Reason::kWouldCutVpod);
}

TEST_F(DrainTest, ItOutlivesARestartAndTheHardware) {
  Do(DrainPart{{PartKind::kSwitch, "tray0-sw0"}});
  bed_.SetSwitch(0, false);
  bed_.devices().ReplaceSwitch(0);
  Restart();
  bed_.SetSwitch(0, true);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 4), 5);
  Delete("a");
  Do(DrainPart{{PartKind::kNode, "node1"}});
  EXPECT_EQ(WhyNot(CreateVpod{"b", {4}}), Reason::kAcceleratorUnavailable);
  EXPECT_EQ(WhyNot(CreateVpod{.name = "b", .size = 5}), Reason::kNotEnoughFree);
}

TEST_F(DrainTest, AFlappingLinkIsHeldDownForLongerEachTime) {
  Flap(kDefaults.flap_count - 1);
  EXPECT_EQ(PathsInUse(4, 0), 6);
  Flap(1);
  for (const int factor : {1, 2, 4}) {
    EXPECT_EQ(Accelerator(0).links[0].held_down_until, bed_.now() + factor * kDefaults.flap_hold);
    bed_.RestartManager();
    bed_.RunFor(factor * kDefaults.flap_hold - seconds(1));
    EXPECT_EQ(PathsInUse(4, 0), 5);
    bed_.RunFor(seconds(1));
    EXPECT_EQ(PathsInUse(4, 0), 6);
    Flap(kDefaults.flap_count);
  }
  Flap(1);
  bed_.RunFor(8 * kDefaults.flap_hold);
  EXPECT_EQ(Accelerator(0).links[0].held_down_until, bed_.now() + 16 * kDefaults.flap_hold);
  Do(UndrainPart{{PartKind::kLink, "0/0"}});
  EXPECT_EQ(PathsInUse(4, 0), 6);
}

TEST_F(DrainTest, HoldDownsCountUntilTheLinkHasKeptStillForAnHour) {
  for (const bool restart : {false, true}) {
    Flap(kDefaults.flap_count);
    bed_.RunFor(kDefaults.flap_hold);
    if (restart) bed_.RestartManager();
    bed_.RunFor(std::chrono::minutes(59));
    EXPECT_EQ(Accelerator(0).links[0].hold_downs, 1) << restart;
    bed_.RunFor(std::chrono::minutes(2));
    EXPECT_EQ(Accelerator(0).links[0].hold_downs, 0) << restart;
  }
}

TEST_F(DrainTest, TheLastLinkIsUsedEvenIfItFlaps) {
  Flap(kDefaults.flap_count);
  for (size_t cable = 1; cable < 6; ++cable) bed_.devices().SetPlugged(cable, false);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(4, 0), 1);
}

using ForgetTest = DrainTest;

TEST_F(ForgetTest, ANodeGoesOnceItIsGoneAndInNoVpod) {
  const ForgetPart forget{{PartKind::kNode, "node1"}};
  EXPECT_EQ(WhyNot(forget), Reason::kPartInUse);
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_THAT(MessageOf(bed_.Change(forget)), HasSubstr("still has carrier"));
  bed_.SetNode(1, false);
  bed_.Drain();
  EXPECT_THAT(MessageOf(bed_.Change(forget)), HasSubstr("is in vpod \"a\""));
  Do(DrainPart{{PartKind::kLink, "5/0"}});
  Delete("a");
  Do(forget);
  Restart();
  EXPECT_EQ(bed_.snapshot().accelerators.size(), 4U);
  EXPECT_THAT(bed_.snapshot().unreachable, IsEmpty());
  EXPECT_TRUE(bed_.disk.vpods.empty() && bed_.disk.drains.empty());
}

TEST_F(ForgetTest, ATrayGoesWithItsSwitchesEvenIfTheManagerDiesAtOnce) {
  SetTray(1, false);
  bed_.effects_left = 1;
  Do(ForgetPart{{PartKind::kTray, "tray1"}});
  EXPECT_EQ(bed_.snapshot().switches.size(), 4U);
  EXPECT_EQ(PathsInUse(0, 4), 4);
  SetTray(1, true);
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(ForgetTest, AMovedCableIsRememberedUntilItIsBackOrAccepted) {
  const auto swap = [&] {
    bed_.devices().SwapCables(0, 6);
    Restart();
  };
  swap();
  EXPECT_EQ(Accelerator(0).links[0].moved_from->port, "swp1");
  swap();
  EXPECT_FALSE(Accelerator(0).links[0].moved_from);
  swap();
  KeepTraffic(0, 4);
  Do(ForgetPart{{PartKind::kLink, "0/0"}});
  Restart();
  EXPECT_FALSE(Accelerator(0).links[0].moved_from);
  EXPECT_TRUE(Accelerator(1).links[0].moved_from);
}

}  // namespace
}  // namespace ualink
