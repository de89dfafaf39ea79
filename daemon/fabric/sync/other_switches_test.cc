// SPDX-License-Identifier: Apache-2.0
// Switches that do less than ualswitchd: unlocked ports, saved tables, slow writes, open trunks.

#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using ::testing::Pair;

class OtherSwitches : public ReconcilerTest {
 protected:
  static constexpr char kFirst[] = "tray0-sw0";

  void Report(const SwitchReport& report) {
    bed_.reconciler().SwitchReported(kFirst, report);
    bed_.Drain();
  }
  // Until it next connects.
  void ReportAs(bool SwitchIdentity::* trait) {
    SwitchReport whole = bed_.devices().Connect(0, std::nullopt);
    (*whole.identity).*trait = true;
    Report(whole);
  }
  void SetFirst(Condition condition) {
    bed_.SetSwitch(0, true, condition);
    bed_.Drain();
  }
  const SwitchView& First() { return *bed_.snapshot().switches.begin()->second; }
};

TEST_F(OtherSwitches, OnlyASwitchWithUnlockedPortsCanCutOffALeaver) {
  Create("a", {0, 1, 4});
  ReportAs(&SwitchIdentity::unlocked_ports);
  SetFirst(Condition::kCutOff);
  Restart();
  Do(RemoveMembers{"a", {4}});
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kQuarantined);
  EXPECT_THAT(TextsOf(Vpod("a").pending), ElementsAre(HasSubstr("only it can cut off")));

  SetFirst(Condition::kFine);
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kFree);
  EXPECT_EQ(Vpod("a").state, VpodState::kReady);
}

TEST_F(OtherSwitches, ALeaverGainsNothingByDisowningItsLinkToAnUnlockedSwitch) {
  Create("a", {0, 4});
  ReportAs(&SwitchIdentity::unlocked_ports);
  SetFirst(Condition::kCutOff);
  Do(RemoveMembers{"a", {4}});
  Restart();
  NodeHello hello = bed_.devices().Hello(1);
  hello.accelerators[0].ports.clear();
  ASSERT_EQ(bed_.reconciler().NodeConnected(hello), absl::OkStatus());
  bed_.Drain();
  EXPECT_EQ(Accelerator(4).state, AcceleratorState::kQuarantined);
}

TEST_F(OtherSwitches, ADeletionLeavesInQuarantineOnlyThoseThatTheSwitchMayHave) {
  Create("old", {0, 4});
  ReportAs(&SwitchIdentity::unlocked_ports);
  SetFirst(Condition::kCutOff);
  Create("new", {1, 5});
  Delete("old");
  Delete("new");
  EXPECT_TRUE(bed_.snapshot().vpods.empty());
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kQuarantined);
  EXPECT_EQ(Accelerator(1).state, AcceleratorState::kFree);
  EXPECT_THAT(TakeEvents(EventKind::kAcceleratorQuarantined),
              ElementsAre(testing::StartsWith("tray0-sw0 has not confirmed")));
}

TEST_F(OtherSwitches, AVlanThatWasMadeByHandWhileTheSwitchHungStays) {
  const auto vlan_of_a_new_vpod_on_a_hung_switch = [&](const char* name, uint16_t member) {
    SetFirst(Condition::kHung);
    bed_.RestartManager();
    bed_.Drain();
    Create(name, {member});
    return Vpod(name).record.vlan;
  };
  const VlanId named = vlan_of_a_new_vpod_on_a_hung_switch("a", 0);
  bed_.EditByHand(0, {.vlans = {{named, "theirs"}}});
  SetFirst(Condition::kFine);
  const VlanId nameless = vlan_of_a_new_vpod_on_a_hung_switch("b", 1);
  bed_.EditByHand(0, {.vlans = {{nameless, ""}}, .access_vlans = {{"swp4", nameless}}});
  SetFirst(Condition::kFine);

  Delete("a");
  Delete("b");
  const SimulatedRack::Tables& tables = bed_.devices().tables(0);
  EXPECT_THAT(tables.vlans, ElementsAre(Pair(named, "theirs"), Pair(nameless, "")));
  EXPECT_THAT(tables.access_vlans, ElementsAre(Pair("swp4", nameless)));
}

TEST_F(OtherSwitches, AVpodsVlanThatWasRenamedIsKnownByItsPorts) {
  Create("a", {0, 4});
  TableDelta edit = {.vlans = {{Vpod("a").record.vlan, "renamed"}}};
  for (const auto& [key, port] : bed_.devices().tables(0).static_macs) edit.static_macs[key];
  bed_.EditByHand(0, edit);
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 4), 6);
  Delete("a");
  EXPECT_THAT(bed_.devices().tables(0).vlans, IsEmpty());
}

TEST_F(OtherSwitches, AWriteThatShowsProgressIsNotOverdue) {
  SetFirst(Condition::kHung);
  Create("a", {0, 4});
  for (size_t done = 1; done <= 3; ++done) {
    bed_.RunFor(kDefaults.device_timeout - seconds(1));
    Report({.progress = WriteProgress{done, 9}});
  }
  EXPECT_THAT(TextsOf(Vpod("a").pending), testing::Contains(HasSubstr("3 of 9 entries")));
  bed_.RunFor(kDefaults.device_timeout);
  EXPECT_FALSE(First().answers);
}

TEST_F(OtherSwitches, NoVpodUsesASwitchWhoseUplinkCarriesEveryVlan) {
  Create("a", {0, 4});
  const auto report_uplink = [&](std::set<VlanId> vlans) {
    Report({.ports = {{.name = "up", .trunk_vlans = std::move(vlans)}},
            .tables = {.access_vlans = {{"up", kSeveralVlans}}}});
  };
  report_uplink({});
  Create("b", {1, 5});
  EXPECT_THAT(bed_.devices().tables(0).access_vlans, IsEmpty());
  EXPECT_EQ(PathsInUse(0, 4), 5);
  EXPECT_EQ(Vpod("b").health, VpodHealth::kDegraded);
  EXPECT_EQ(First().state, DeviceState::kReady) << "the trunk is left alone";
  EXPECT_THAT(TextsOf(First().warnings), ElementsAre(HasSubstr("up that carries every VLAN")));

  report_uplink({kDefaultVlan});
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_THAT(First().warnings, IsEmpty());
}

}  // namespace
}  // namespace ualink
