// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/placement.h"
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

TEST(Discovery, IdsAndPlanesDoNotDependOnTheOrderOfArrival) {
  Rack rack = kRack;
  rack.stations_per_accelerator = 9;  // Three links to each switch.
  std::optional<std::map<NodeSlot, NodeRecord>> first;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    Testbed bed(rack, seed);
    const int cables = static_cast<int>(bed.devices().cables().size());
    for (int cable = 0; cable < cables; ++cable) bed.devices().SetLldp(cable, bed.Random(2) == 0);
    bed.Drain();
    EXPECT_FALSE(bed.snapshot().settled());
    for (int cable = 0; cable < cables; ++cable) bed.devices().SetLldp(cable, true);
    bed.Drain();
    EXPECT_TRUE(bed.snapshot().settled());
    EXPECT_EQ(bed.device_writes, rack.accelerators());
    EXPECT_EQ(bed.devices().config(5)->id, Id(5));
    EXPECT_TRUE(bed.disk.nodes == first.value_or(bed.disk.nodes));
    first = bed.disk.nodes;
  }
}

TEST(Discovery, AMutePortIsWaitedForAndThenReported) {
  Testbed bed(kRack, 1);
  bed.devices().SetLldp(0, false);
  bed.RunFor(kDefaults.link_timeout - seconds(1));
  EXPECT_FALSE(bed.snapshot().settled());
  bed.RunFor(seconds(1));
  EXPECT_TRUE(bed.snapshot().settled());
  const LinkView& link = bed.snapshot().accelerators.at(Id(0))->links[0];
  EXPECT_EQ(link.state, LinkState::kUnverified);
  EXPECT_THAT(link.detail, HasSubstr("hears no LLDP"));
}

TEST_F(ReconcilerTest, ReadyMeansThatTheDevicesCarryTheVpod) {
  ASSERT_TRUE(bed_.Change(CreateVpod{"a", {0, 4}}).ok());
  while (Vpod("a").state == VpodState::kPending) {
    EXPECT_FALSE(Vpod("a").pending.empty());
    if (!bed_.Deliver()) bed_.reconciler().Step();
  }
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_EQ(PathsInUse(4, 0), 6);
  EXPECT_EQ(PathsInUse(0, 5), 0);
}

TEST_F(ReconcilerTest, ANewVpodTakesOneWriteForEachMemberAndSwitch) {
  bed_.device_writes = 0;
  Create("a", {0, 1, 4});
  EXPECT_EQ(bed_.device_writes, 3 + kRack.switches());
}

TEST_F(ReconcilerTest, ADeadTrayCostsItsShareAlsoAfterARestart) {
  Create("a", {0, 4});
  SetTray(1, false);
  bed_.RunFor(seconds(2));
  bed_.device_writes = 0;
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(Vpod("a").state, VpodState::kReady);
    EXPECT_EQ(Vpod("a").bandwidth, (Fraction{2, 3}));
    EXPECT_EQ(bed_.snapshot().switches.at({1, 0})->link_count.down, 8);
    EXPECT_EQ(bed_.snapshot().unreachable.size(), 2U);
    Restart();
  }
  EXPECT_EQ(bed_.device_writes, 0);
  SetTray(1, true);
  EXPECT_EQ(Vpod("a").health, VpodHealth::kHealthy);
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(ReconcilerTest, ASwitchThatComesBackUnheardIsNotCountedAsWorking) {
  Create("a", {0, 4});
  bed_.SetSwitch(0, false);
  bed_.Drain();
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_EQ(Vpod("a").bandwidth, (Fraction{5, 6}));
  EXPECT_FALSE(bed_.snapshot().settled());
}

TEST_F(ReconcilerTest, NothingIsSentToASpareSwitchBeforeItIsProgrammed) {
  Create("a", {0, 4});
  const SimulatedRack::Tables stale = bed_.devices().tables(0);
  bed_.SetSwitch(0, false);
  bed_.RunFor(seconds(2));
  bed_.devices().ReplaceSwitch(0);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.EditByHand(0, {.vlans = {{stale.vlans.begin()->first, "ual-00000063-1"}},
                      .access_vlans = {stale.access_vlans.begin(), stale.access_vlans.end()},
                      .static_macs = {stale.static_macs.begin(), stale.static_macs.end()}});
  bed_.RunFor(seconds(100));
  EXPECT_EQ(PathsInUse(0, 4), 5);
  bed_.SetSwitch(0, true);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_EQ(bed_.devices().tables(0).vlans, stale.vlans);
}

TEST_F(ReconcilerTest, BandwidthIsThatOfTheWorstPair) {
  Create("a", {0, 4});
  bed_.devices().SetPlugged(0, false);
  bed_.devices().SetPlugged(4 * 6 + 1, false);
  bed_.Drain();
  EXPECT_EQ(Vpod("a").bandwidth, (Fraction{2, 3}));
  EXPECT_EQ(Vpod("a").detail, "accelerators 4 and 0 share 4 of 6 paths");
}

TEST_F(ReconcilerTest, ALinkEventRebuildsOnlyWhatItTouches) {
  Create("a", {0, 4});
  Create("b", {1, 5});
  const Snapshot before = bed_.snapshot();
  bed_.devices().SetPlugged(0, false);
  bed_.Drain();
  const Snapshot& after = bed_.snapshot();
  EXPECT_NE(after.vpods.at("a"), before.vpods.at("a"));
  EXPECT_EQ(after.vpods.at("b"), before.vpods.at("b"));
  EXPECT_EQ(after.accelerators.at(Id(1)), before.accelerators.at(Id(1)));
  EXPECT_EQ(after.switches.at({2, 1}), before.switches.at({2, 1}));
}

class CarrierLogTest : public ReconcilerTest {
 protected:
  // One cable after another, as a real tray's come and go.
  void PlugSwitches(std::initializer_list<int> switches, bool plugged) {
    for (int index : switches) {
      for (int port = 1; port <= kRack.accelerators(); ++port) {
        bed_.devices().SetPlugged(bed_.devices().CableAt(index, fmt::format("swp{}", port)),
                                  plugged);
        bed_.RunFor(Duration(300));
      }
    }
  }
  std::vector<std::string> LinesAfter(Duration wait) {
    bed_.RunFor(wait);
    std::vector<std::string> lines = TakeEvents();
    std::erase_if(lines, [](const std::string& line) { return line.find("carrier") == line.npos; });
    return lines;
  }
};

TEST_F(CarrierLogTest, ATrayIsOneLineAndHealthDoesNotWaitForIt) {
  Create("a", {0, 4});
  PlugSwitches({2, 3}, false);
  EXPECT_EQ(Vpod("a").bandwidth, (Fraction{2, 3}));
  EXPECT_THAT(LinesAfter(seconds(0)), IsEmpty());
  EXPECT_THAT(LinesAfter(seconds(2)), ElementsAre("all 16 links of tray1 lost carrier"));
  PlugSwitches({2, 3}, true);
  EXPECT_THAT(LinesAfter(seconds(2)), ElementsAre("all 16 links of tray1 gained carrier"));
}

TEST_F(CarrierLogTest, WholeSwitchesAreNamedAndOtherLinksCounted) {
  PlugSwitches({2, 5}, false);
  for (size_t cable : {0, 6}) bed_.devices().SetPlugged(cable, false);
  EXPECT_THAT(LinesAfter(seconds(2)),
              ElementsAre("all 16 links of tray1-sw0, tray2-sw1 lost carrier",
                          "link 0/0 and 1 more lost carrier"));
}

TEST_F(CarrierLogTest, ALinkThatNeverRestsIsLoggedAsItLastWas) {
  for (int second = 0; second < 10; ++second) {
    bed_.devices().SetPlugged(0, second % 2 == 1);
    bed_.devices().SetPlugged(1, second % 2 == 0);
    bed_.RunFor(seconds(1));
  }
  EXPECT_THAT(LinesAfter(seconds(0)),
              ElementsAre("link 0/1 lost carrier", "link 0/0 lost carrier and regained it"));
}

TEST_F(ReconcilerTest, SilentLldpCutsNothing) {
  Create("a", {0, 4});
  bed_.device_writes = 0;
  for (size_t cable = 0; cable < 48; ++cable) bed_.devices().SetLldp(cable, false);
  bed_.RunFor(seconds(200));
  Restart();
  EXPECT_EQ(bed_.device_writes, 0);
  EXPECT_EQ(Vpod("a").health, VpodHealth::kHealthy);
}

TEST_F(ReconcilerTest, SwappedCablesTakeTheirVlansAlong) {
  Create("a", {0, 4});
  Create("b", {1, 5});
  bed_.devices().SwapCables(0, 6);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_EQ(PathsInUse(1, 5), 6);
}

TEST_F(ReconcilerTest, AHandEditIsRepairedAndReported) {
  Create("a", {0, 4});
  bed_.EditByHand(0, {.access_vlans = {{"swp2", Vpod("a").record.vlan}}});
  bed_.Drain();
  EXPECT_EQ(bed_.devices().tables(0).vlans.size(), 1U);
  EXPECT_FALSE(bed_.devices().tables(0).access_vlans.contains("swp2"));
  EXPECT_THAT(TakeEvents(EventKind::kTablesEdited),
              ElementsAre("somebody else changed the tables of tray0-sw0"));
}

TEST_F(ReconcilerTest, AnUnreachableLeaverIsQuarantinedUntilItConfirms) {
  Create("a", {0, 4});
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_EQ(Vpod("a").health, VpodHealth::kUnknown);
  Do(DeleteVpod{.name = "a", .force = true});
  Restart();
  EXPECT_TRUE(bed_.snapshot().vpods.empty());
  EXPECT_TRUE(FindPaths(bed_.devices()).empty());
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kFree);
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kQuarantined);
  EXPECT_THAT(MessageOf(bed_.Change(CreateVpod{"b", {4}})), HasSubstr("quarantined until node1"));
  bed_.SetNode(1, true);
  bed_.Drain();
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kFree);
}

TEST_F(ReconcilerTest, ChangesSucceedWithADeadNodeAndAnUnreachableSwitch) {
  Create("a", {0, 1, 4});
  bed_.SetNode(1, false);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  Delete("a");
  Create("b", {0, 1});
  EXPECT_EQ(Vpod("b").state, VpodState::kReady);
  EXPECT_EQ(Vpod("b").bandwidth, (Fraction{5, 6}));
  EXPECT_TRUE(bed_.devices().config(0)->ports[0].drained);
  bed_.SetSwitch(0, true);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 1), 6);
}

TEST_F(ReconcilerTest, AnEarlierVpodsVlanOnAnUnreachableSwitchCountsAsAPath) {
  Create("earlier", {0, 4});
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  Delete("earlier");
  Create("a", {0, 4});
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  ASSERT_TRUE(bed_.Change(RemoveMembers{"a", {0}}).ok());
  bed_.Drain();
  EXPECT_FALSE(FindPaths(bed_.devices()).empty());
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kLeaving);
}

TEST_F(ReconcilerTest, AHungNodeDelaysOnlyItsOwnVpods) {
  bed_.SetNode(1, true, Condition::kHung);
  Create("needs-it", {0, 4});
  Create("does-not", {1, 2});
  EXPECT_EQ(Vpod("does-not").state, VpodState::kReady);
  bed_.RunFor(kDefaults.device_timeout);
  ASSERT_EQ(Vpod("needs-it").pending.size(), 1U);
  EXPECT_THAT(Vpod("needs-it").pending[0].why.Text(),
              HasSubstr("has not confirmed a write in 20 s"));
}

TEST_F(ReconcilerTest, AVpodAcrossNodesIsNotReadyWithoutAnySwitch) {
  for (const Condition condition : {Condition::kHung, Condition::kCutOff}) {
    for (int index = 0; index < 6; ++index) bed_.SetSwitch(index, true, condition);
    Create("across", {0, 4});
    Create("within", {1, 2});
    bed_.RunFor(2 * kDefaults.device_timeout);
    EXPECT_EQ(Vpod("within").state, VpodState::kReady);
    EXPECT_EQ(Vpod("across").state, VpodState::kPending);
    EXPECT_EQ(Vpod("across").pending.size(), 6U);

    bed_.SetSwitch(3, true);
    bed_.RunFor(kDefaults.device_timeout);
    EXPECT_EQ(Vpod("across").state, VpodState::kReady);
    EXPECT_EQ(PathsInUse(0, 4), 1);

    for (int index = 0; index < 6; ++index) bed_.SetSwitch(index, true);
    bed_.RunFor(kDefaults.device_timeout);
    Delete("across");
    Delete("within");
  }
}

TEST_F(ReconcilerTest, AHungSwitchIsLeftOutAndThenDelaysNothing) {
  bed_.SetSwitch(0, true, Condition::kHung);
  Create("a", {0, 4});
  EXPECT_EQ(Vpod("a").state, VpodState::kPending);
  bed_.RunFor(kDefaults.device_timeout);
  Create("b", {1, 5});
  for (const char* name : {"a", "b"}) {
    EXPECT_EQ(Vpod(name).state, VpodState::kReady);
    EXPECT_EQ(Vpod(name).bandwidth, (Fraction{5, 6}));
  }
}

TEST(Vlans, OneThatASwitchMayHoldIsNotUsedAgainButOthersAre) {
  Testbed bed(kRack, 1, {.first_vlan = VlanId(10), .last_vlan = VlanId(11)});
  const auto create_and_delete = [&] {
    bed.Drain();
    EXPECT_TRUE(bed.Change(CreateVpod{"v", {0}}).ok());
    bed.Drain();
    const VlanId vlan = bed.snapshot().vpods.at("v")->record.vlan;
    bed.SetSwitch(0, true, Condition::kCutOff);
    bed.Drain();
    EXPECT_TRUE(bed.Change(DeleteVpod{"v"}).ok());
    return vlan.value();
  };
  for (int vlan : {10, 11, 11, 11}) EXPECT_EQ(create_and_delete(), vlan);
}

TEST_F(ReconcilerTest, EmptyStateLeavesAConfiguredRackAloneAndSaysWhy) {
  Create("a", {0, 4});
  const Intent real = bed_.disk;
  bed_.SetNode(0, false);
  bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
  bed_.device_writes = bed_.claims = 0;
  // A blank node that comes first must not be taken for a blank rack.
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.RestartManager();
  bed_.SetNode(0, true);
  bed_.RunFor(seconds(200));
  bed_.SetNode(1, true);
  Restart();
  EXPECT_EQ(bed_.device_writes + bed_.claims, 0);
  EXPECT_THAT(bed_.snapshot().writes_held(), HasSubstr("node1 already holds vpod \"a\""));
  EXPECT_EQ(ReasonOf(bed_.Change(CreateVpod{"b", {1}})), Reason::kWritesHeld);
  bed_.disk = real;
  Restart();
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(ReconcilerTest, AnOldCopyOfTheStateIsNoticed) {
  const Intent old = bed_.disk;
  Create("a", {0, 4});
  bed_.disk = old;
  bed_.device_writes = 0;
  Restart();
  EXPECT_EQ(bed_.device_writes, 0);
  EXPECT_THAT(bed_.snapshot().writes_held(), HasSubstr("out of date"));
}

TEST_F(ReconcilerTest, AChangeThatCannotBeStoredIsNotMade) {
  bed_.disk_full = true;
  bed_.device_writes = 0;
  EXPECT_EQ(ReasonOf(bed_.Change(CreateVpod{"a", {0}})), Reason::kStorageFailed);
  bed_.Drain();
  EXPECT_TRUE(bed_.snapshot().vpods.empty());
  EXPECT_EQ(bed_.device_writes, 0);
}

TEST_F(ReconcilerTest, ForeignAndDuplicateNodesAreKeptOut) {
  NodeHello hello = Stranger(0);
  const auto refusal = [&] { return MessageOf(bed_.reconciler().NodeConnected(hello)); };
  EXPECT_THAT(refusal(), HasSubstr("slot 0 belongs to node0"));
  hello.slot = NodeSlot(256);
  EXPECT_THAT(refusal(), HasSubstr("IDs end at 1023"));
  hello.profile = "ualink";
  EXPECT_THAT(refusal(), HasSubstr("its profile is \"ualink\""));
  hello.domain = "other";
  EXPECT_THAT(refusal(), HasSubstr("it is in domain \"other\""));
  bed_.Drain();
  ASSERT_EQ(bed_.snapshot().kept_out.size(), 1U);
  EXPECT_EQ(bed_.snapshot().accelerators.size(), 8U);
}

TEST_F(ReconcilerTest, ANodeTakesOverASlotOnlyOnceItsHolderIsGone) {
  const NodeHello hello = Stranger(1);
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_FALSE(bed_.reconciler().NodeConnected(hello).ok());
  bed_.SetNode(1, false);
  bed_.Drain();
  EXPECT_TRUE(bed_.reconciler().NodeConnected(hello).ok());
  bed_.reconciler().Step();
  EXPECT_EQ(Accelerator(4).guid, hello.accelerators[0].guid);
}

TEST_F(ReconcilerTest, AForeignSwitchIsKeptOutAndNotWritten) {
  SwitchReport report = bed_.devices().Connect(0, std::nullopt);
  report.identity->domain = "other";
  bed_.reconciler().SwitchReported("tray0-sw0", report);
  Create("a", {0, 4});
  ASSERT_EQ(bed_.snapshot().kept_out.size(), 1U);
  EXPECT_TRUE(bed_.devices().tables(0).vlans.empty());
}

TEST_F(ReconcilerTest, RefusalsNameTheCauseAndWhatIsFree) {
  Create("serve", {0, 1});
  EXPECT_EQ(MessageOf(bed_.Change(CreateVpod{"train", {1, 2}})),
            "vpod \"train\": accelerator 1 belongs to vpod \"serve\"; free: 2-7");
  EXPECT_EQ(ReasonOf(bed_.Change(CreateVpod{"serve", {2}})), Reason::kNameTaken);
  EXPECT_EQ(ReasonOf(bed_.Change(CreateVpod{"x", {65538}})), Reason::kIdOutOfRange);
  EXPECT_EQ(ReasonOf(bed_.Change(CreateVpod{.name = "x", .size = 7})), Reason::kNotEnoughFree);
}

TEST_F(ReconcilerTest, OpenWindowsNeedForce) {
  Create("a", {0});
  NodeUpdate update{.accelerators = {bed_.devices().Hello(0).accelerators[0]}};
  update.accelerators[0].open_windows = 1;
  ASSERT_TRUE(bed_.reconciler().NodeUpdated(NodeSlot(0), update).ok());
  EXPECT_EQ(ReasonOf(bed_.Change(DeleteVpod{"a"})), Reason::kVpodBusy);
  EXPECT_TRUE(bed_.Change(DeleteVpod{.name = "a", .force = true}).ok());
}

TEST(Placement, PrefersWholeHealthyNodesAndFillsGapsFirst) {
  // Node 0 has two free, node 1 a dead link; nodes 2 and 3 are whole.
  std::vector<Placeable> free;
  for (int id = 2; id < 16; ++id) {
    free.push_back({Id(id), NodeSlot(static_cast<uint16_t>(id / 4)), id == 5 ? 1U : 0U});
  }
  EXPECT_EQ(Place(free, 2), (IdSet{Id(2), Id(3)}));
  EXPECT_EQ(Place(free, 4), (IdSet{Id(8), Id(9), Id(10), Id(11)}));
  EXPECT_EQ(Place(free, 6), (IdSet{Id(2), Id(3), Id(8), Id(9), Id(10), Id(11)}));
  EXPECT_FALSE(Place(free, 13).contains(Id(5)));
  EXPECT_EQ(Place(free, 14).size(), 14U);
}

TEST(ViewMap, ACopyIsUntouchedByChangesAndBothActLikeMaps) {
  std::mt19937 random(1);
  ViewMap<int, int> views;
  std::map<int, int> expected;
  const auto contents = [](const ViewMap<int, int>& map) {
    std::vector<std::pair<const int, int>> entries;
    for (const auto& [key, view] : map) entries.emplace_back(key, *view);
    return entries;
  };
  for (int round = 0; round < 200; ++round) {
    const ViewMap<int, int> copy = views;
    const auto before = contents(copy);
    for (int change = 0; change < 20; ++change) {
      const int key = static_cast<int>(random() % 300);
      if (random() % 4 < (round < 100 ? 1U : 4U)) {
        views.erase(key);
        expected.erase(key);
      } else {
        views[key] = std::make_shared<const int>(expected[key] = round);
      }
      ASSERT_EQ(views.contains(key), expected.contains(key));
    }
    ASSERT_EQ(contents(copy), before);
    ASSERT_THAT(contents(views), testing::ElementsAreArray(expected));
    ASSERT_EQ(views.size(), expected.size());
  }
}

}  // namespace
}  // namespace ualink
