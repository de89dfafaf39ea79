// SPDX-License-Identifier: Apache-2.0
// What LLDP may change about a link, and what it may not.

#include "absl/strings/ascii.h"
#include "common/domain/lldp_ids.h"
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using ::testing::AllOf;
using enum SimulatedRack::End;
using Quirks = SimulatedRack::LldpQuirks;

constexpr size_t kCables = 48;
const Neighbor kFirmware = SimulatedRack::Firmware(0);
const Neighbor kStranger{"elsewhere", "eth0", "laptop"};
const Neighbor kPortOfNode1{"chassis-node1", "a1p0", "node1"};

void SetEverywhere(Testbed& bed, SimulatedRack::End sender, const Quirks& quirks) {
  for (size_t cable = 0; cable < kCables; ++cable) {
    bed.devices().SetLldpQuirks(cable, sender, quirks);
  }
}

// Cable 0 is link 0/0, and ends at swp1 of switch 0.
class Links : public ReconcilerTest {
 protected:
  Links() {
    Create("job", {0, 4});
    TakeEvents();
    bed_.device_writes = 0;
  }

  void Send(SimulatedRack::End sender, const Quirks& quirks) {
    bed_.devices().SetLldpQuirks(0, sender, quirks);
    bed_.Drain();
  }
  void DropCarrier() {
    bed_.devices().SetPlugged(0, false);
    bed_.Drain();
    bed_.devices().SetPlugged(0, true);
  }
  bool PortIsInAVlan() { return bed_.devices().tables(0).access_vlans.contains("swp1"); }
  std::vector<std::string> Warnings() {
    return TextsOf(bed_.snapshot().nodes.at(NodeSlot(0))->warnings);
  }
  void ExpectNothingChanged() {
    bed_.RunFor(seconds(200));
    EXPECT_EQ(bed_.device_writes, 0);
    EXPECT_THAT(TakeEvents(EventKind::kLinksMoved), IsEmpty());
    EXPECT_EQ(Vpod("job").health, VpodHealth::kHealthy);
    // The doctor goes by these.
    for (const LinkView& link : Accelerator(1).links) {
      EXPECT_EQ(link.state, LinkState::kUp);
      EXPECT_FALSE(link.moved_from || link.unheard_since);
    }
  }
  void ExpectANewVpodGetsEveryLink() {
    Create("next", {1, 5});
    EXPECT_EQ(PathsInUse(1, 5), 6);
  }
};

TEST_F(Links, StraySendersAtBothEndsChangeNothingEvenThroughARestart) {
  SetEverywhere(bed_, kNode, {.strays = {kFirmware, kStranger, kPortOfNode1}});
  SetEverywhere(bed_, kSwitch, {.strays = {kFirmware, kStranger}});
  ExpectNothingChanged();
  Restart();
  ExpectNothingChanged();
  EXPECT_THAT(Warnings(), IsEmpty());
  ExpectANewVpodGetsEveryLink();
}

TEST_F(Links, AreFoundAmongStraySenders) {
  Testbed bed(kRack, 1);
  SetEverywhere(bed, kNode, {.strays = {kFirmware, kStranger}});
  SetEverywhere(bed, kSwitch, {.strays = {kFirmware, kStranger}});
  bed.Drain();
  for (const auto& [id, view] : bed.snapshot().accelerators) EXPECT_EQ(view->link_count.up, 6);
  EXPECT_TRUE(bed.snapshot().settled() && bed.snapshot().fabric.ownership == Ownership::kOwner);
}

TEST_F(Links, OneEndThatReportsOnlyTheStrayChangesNothingEvenThroughARestart) {
  for (const auto sender : {kNode, kSwitch}) {
    SetEverywhere(bed_, sender, {.strays = {kFirmware}, .hidden = true});
    ExpectNothingChanged();
    Restart();
    ExpectNothingChanged();
    SetEverywhere(bed_, sender, {});
  }
}

TEST_F(Links, NoUnknownSenderCutsALinkWhoseCarrierHasHeld) {
  for (const auto sender : {kNode, kSwitch}) {
    SetEverywhere(bed_, sender, {.strays = {kStranger}, .hidden = true});
  }
  ExpectNothingChanged();
  EXPECT_THAT(Warnings(), ElementsAre(HasSubstr("\"laptop\" in its place")));
  ExpectANewVpodGetsEveryLink();
}

TEST_F(Links, MacAddressesAsPortIdsChangeNothingButAWarning) {
  for (const auto sender : {kNode, kSwitch}) {
    SetEverywhere(bed_, sender, {.mac_port_id = true});
    ExpectNothingChanged();
    EXPECT_THAT(Warnings(), ElementsAre(AllOf(HasSubstr("24 links up"), HasSubstr("MAC address"))));
  }
  ExpectANewVpodGetsEveryLink();
  bed_.device_writes = 0;
  Restart();
  ExpectNothingChanged();
  for (const auto sender : {kNode, kSwitch}) SetEverywhere(bed_, sender, {});
  bed_.Drain();
  EXPECT_THAT(Warnings(), IsEmpty());
}

TEST_F(Links, ASwitchThatBootsWithMacAddressesAsPortIdsKeepsItsLinks) {
  bed_.SetSwitch(0, false);
  SetEverywhere(bed_, kSwitch, {.mac_port_id = true});
  bed_.RunFor(seconds(10));
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.RunFor(seconds(10));
  bed_.SetSwitch(0, true);
  bed_.RunFor(seconds(10));
  EXPECT_THAT(TakeEvents(EventKind::kLinksMoved), IsEmpty());
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(Links, AKnownPortInPlaceOfTheNeighbourCutsThatLinkAndNoOther) {
  Create("victim", {1, 5});
  KeepTraffic(1, 5);
  Send(kNode, {.strays = {{"chassis-node1", "a1p1", "node1"}}, .hidden = true});
  EXPECT_FALSE(PortIsInAVlan());
  EXPECT_TRUE(Accelerator(0).links[0].moved_from);
}

TEST_F(Links, AFrameOfAnotherPortOfTheSameSwitchIsNoMovedCable) {
  DropCarrier();
  Send(kNode, {.strays = {kPortOfNode1}, .hidden = true});
  bed_.RunFor(seconds(10));
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_THAT(TakeEvents(EventKind::kLinksMoved), IsEmpty());
}

// The switch may only remember it at its old port.
TEST_F(Links, ButItIsOneIfThatPortDoesNotHearTheSwitchWhereItBelongs) {
  bed_.devices().SetLldpQuirks(30, kSwitch, {.hidden = true});
  bed_.Drain();
  Send(kNode, {.strays = {kPortOfNode1}, .hidden = true});
  EXPECT_FALSE(PortIsInAVlan());
}

TEST_F(Links, AStrangerThatIsPluggedInLosesTheVlanWhateverTheNodeClaims) {
  DropCarrier();
  Send(kNode, {.strays = {kStranger}, .hidden = true});
  EXPECT_FALSE(PortIsInAVlan());
}

TEST_F(Links, AndSoDoesOneThatMayHaveBeenPluggedInWhileTheManagerWasAway) {
  Send(kNode, {.strays = {kStranger}, .hidden = true});
  ASSERT_TRUE(PortIsInAVlan());
  Restart();
  EXPECT_FALSE(PortIsInAVlan());
}

TEST_F(Links, OrWhileNeitherEndAnswered) {
  bed_.SetNode(0, true, Condition::kCutOff);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  bed_.Drain();
  Send(kNode, {.strays = {kStranger}, .hidden = true});
  bed_.SetSwitch(0, true);
  bed_.RunFor(seconds(10));
  EXPECT_FALSE(PortIsInAVlan());
}

TEST_F(Links, FirmwareAloneAfterALossOfCarrierGetsNoVlanAndIsNoMovedCable) {
  DropCarrier();
  bed_.devices().SetLldp(0, false);
  Send(kNode, {.strays = {kFirmware}});
  EXPECT_FALSE(PortIsInAVlan());
  bed_.devices().SetLldp(0, true);
  bed_.RunFor(seconds(10));
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_THAT(TakeEvents(EventKind::kLinksMoved), IsEmpty());
}

TEST_F(Links, ASwapIsFollowedAlthoughTheSwitchRemembersTheOldNeighbours) {
  Create("other", {1, 5});
  DropCarrier();
  bed_.devices().SwapCables(0, 6);
  bed_.devices().SetLldpQuirks(0, kNode, {.strays = {{"chassis-node0", "a1p0", "node0"}}});
  bed_.devices().SetLldpQuirks(6, kNode, {.strays = {{"chassis-node0", "a0p0", "node0"}}});
  bed_.Drain();
  EXPECT_EQ(PathsInUse(0, 4), 6);
  EXPECT_EQ(PathsInUse(1, 5), 6);
}

TEST_F(Links, TheStatusSaysWhyLinksWereNeverFound) {
  for (const auto& [sender, why] : {std::pair(kNode, "have LLDP on node0 send interface names"),
                                    std::pair(kSwitch, "which has no such port")}) {
    Testbed bed(kRack, 1);
    SetEverywhere(bed, sender, {.strays = {kFirmware}, .mac_port_id = true});
    bed.RunFor(seconds(400));
    EXPECT_THAT(TextsOf(bed.snapshot().nodes.at(NodeSlot(0))->warnings),
                ElementsAre(AllOf(HasSubstr("24 links not up"), HasSubstr(why))));
  }
}

TEST(ChassisId, HasOneSpelling) {
  for (const char* id : {"00:1b:21:aa:bb:cc", "00:1B:21:AA:BB:CC", "001b.21aa.bbcc",
                         "00-1B-21-AA-BB-CC", "001B21-AABBCC", "001B21AABBCC"}) {
    EXPECT_EQ(CanonicalChassisId(id), "00:1b:21:aa:bb:cc") << id;
  }
  EXPECT_EQ(CanonicalChassisId("Rack-7.A"), "rack-7.a");
  EXPECT_EQ(CanonicalChassisId("001b.21aa.bbcg"), "001b.21aa.bbcg");
  EXPECT_EQ(CanonicalChassisId(""), "");
}

TEST_F(Links, AreFoundHoweverEachEndSpellsAChassisId) {
  SimulatedRack& devices = bed_.devices();
  bed_.SetNode(0, true, Condition::kCutOff);
  bed_.SetSwitch(0, true, Condition::kHung);
  devices.SwapCables(0, 6);
  bed_.Drain();
  NodeHello hello = devices.Hello(0);
  SwitchReport report = devices.Connect(0, std::nullopt);
  hello.chassis_id = "00:1B:21:AA:BB:CC";
  report.identity->chassis_id = "0200.0000.00ff";
  for (PortReport& port : report.ports) {
    Neighbor& heard = port.neighbors.at(0);
    if (heard.system_name == "node0") heard.chassis_id = "001b.21aa.bbcc";
  }
  hello.accelerators[0].ports[0].port.neighbors.at(0).chassis_id = "02-00-00-00-00-FF";
  ASSERT_EQ(bed_.reconciler().NodeConnected(hello), absl::OkStatus());
  bed_.reconciler().SwitchReported("tray0-sw0", report);
  bed_.reconciler().Step();
  EXPECT_EQ(Accelerator(0).links[0].switch_port, devices.cables()[0].switch_port_name());
}

TEST_F(Links, ChassisIdsThatWereStoredInAnotherSpellingAreTheSameDevices) {
  for (auto& [slot, node] : bed_.disk.nodes) absl::AsciiStrToUpper(&node.chassis_id);
  for (auto& [position, device] : bed_.disk.switches) absl::AsciiStrToUpper(&device.chassis_id);
  bed_.SetNode(0, true, Condition::kCutOff);
  Restart();
  EXPECT_THAT(TakeEvents(EventKind::kDeviceReplaced), IsEmpty());
  EXPECT_EQ(Accelerator(0).links[0].detail, "");
  EXPECT_EQ(bed_.device_writes, 0);
}

class TooManyLinks : public ReconcilerTest {
 protected:
  TooManyLinks() : ReconcilerTest({"wide", "ualoe", 2, 1, 33, 2, 1, 1, 400'000'000'000, 1 << 30}) {}
};

TEST_F(TooManyLinks, ToOneSwitchAreNotUpAndTheStatusNamesTheLimit) {
  Create("job", {0, 1});
  EXPECT_EQ(Vpod("job").state, VpodState::kReady);
  EXPECT_EQ(PathsInUse(0, 1), 64);
  EXPECT_EQ(Accelerator(0).link_count.up, 64);
  EXPECT_TRUE(bed_.snapshot().settled());
  EXPECT_THAT(TextsOf(bed_.snapshot().nodes.at(NodeSlot(0))->warnings),
              ElementsAre(AllOf(HasSubstr("2 links not up"), HasSubstr("limit of 64 links"))));
}

}  // namespace
}  // namespace ualink
