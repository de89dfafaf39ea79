// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>

#include <fstream>
#include <numeric>

#include "tests/support/observed_rack.h"

namespace ualink::doctor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using End = SimulatedRack::End;

constexpr Traffic kHeavy = {.frames_per_second = 1e6, .all_to_all = true, .congestion = 0.05};

std::vector<uint32_t> Range(uint32_t first, uint32_t count) {
  std::vector<uint32_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

// small-8: 8 accelerators of 3 stations, 3 trays of 2 switches.
class DoctorTest : public testing::Test {
 protected:
  explicit DoctorTest(const char* file = "racks/small-8.yaml") : rack(LoadRack(file).value(), 1) {}

  void Start(const std::vector<uint32_t>& members = Range(0, 8), const Traffic& traffic = {}) {
    rack.Run(1);
    if (!members.empty()) rack.CreateVpod("train", members, traffic);
    rack.Run(10);
  }
  // Each as "kind part".
  std::vector<std::string> After(int seconds) {
    rack.Run(seconds);
    last = rack.Diagnose();
    std::vector<std::string> names;
    for (const Finding& finding : last.findings) {
      names.push_back(fmt::format("{} {}", NameOf(finding.kind), finding.part));
    }
    return names;
  }
  void Unplug(int accelerator, int port) {
    rack.devices().SetPlugged(rack.CableOf(accelerator, port), false);
  }
  void Swap(int a, int a_port, int b, int b_port) {
    rack.devices().SwapCables(rack.CableOf(a, a_port), rack.CableOf(b, b_port));
  }
  void PowerOffTray(int tray) {
    for (int slot : {0, 1}) rack.testbed().SetSwitch(2 * tray + slot, false);
  }
  void Impair(int accelerator, int port, Impairment both) {
    rack.wire(rack.CableOf(accelerator, port)) = {both, both};
  }

  ObservedRack rack;
  Diagnosis last;
};

class HeliosTest : public DoctorTest {
 protected:
  HeliosTest() : DoctorTest("racks/helios-72.yaml") {}
};

TEST_F(HeliosTest, ADeadTrayIsOneFinding) {
  Start(Range(0, 36));
  rack.CreateVpod("serve", Range(36, 36));
  ASSERT_THAT(After(2), IsEmpty());
  PowerOffTray(3);
  ASSERT_THAT(After(1), ElementsAre("tray_down tray3"));
  EXPECT_EQ(last.findings[0].summary,
            "tray3 is down: 432 links; vpods train and serve at 5/6 bandwidth; check its power");
}

TEST_F(DoctorTest, NamesBothWhereAnotherFaultHidesTheDifference) {
  Start();
  PowerOffTray(1);
  Unplug(4, 0);  // The other port of its station leads to tray1.
  ASSERT_THAT(After(1), ElementsAre("tray_down tray1", "link_down 4/0 or 4/0"));
  EXPECT_TRUE(last.findings[1].ambiguous);
  EXPECT_THAT(last.findings[1].summary,
              HasSubstr("link 4/0 or station 4/0 is down: the reports cannot tell which"));
}

TEST_F(DoctorTest, MaintenanceIsNoFaultAndHidesNone) {
  Start();
  ASSERT_TRUE(rack.testbed().Change(DrainPart{{PartKind::kTray, "tray2"}}).ok());
  ASSERT_TRUE(rack.testbed().reconciler().NodeUpdated(NodeSlot(1), {.shutting_down = true}).ok());
  PowerOffTray(2);
  rack.CutOffAgent(1, false);
  EXPECT_THAT(After(90), IsEmpty());
  EXPECT_THAT(last.notes, testing::Contains("not examined: 32 links drained or shut down"));
  Unplug(0, 0);
  EXPECT_THAT(After(1), ElementsAre("link_down 0/0"));
}

TEST_F(DoctorTest, TellsDeadNodesFromSilentAgentsAndFromTheManagementNetwork) {
  Start(Range(0, 8), kHeavy);
  rack.CutOffAgent(1, true);
  ASSERT_THAT(After(20), ElementsAre("agent_silent node1"));
  EXPECT_THAT(last.findings[0].summary, HasSubstr("but its links are up"));
  for (int node : {0, 1}) rack.CutOffAgent(node, false);
  EXPECT_THAT(After(1), ElementsAre("node_down node0", "node_down node1"));
  for (int index = 0; index < 6; ++index) rack.testbed().SetSwitch(index, true, Condition::kCutOff);
  EXPECT_THAT(After(1), ElementsAre("management_down small"));
}

TEST_F(DoctorTest, ALostManagementNetworkCutsNoMemberOff) {
  Start();
  for (int node : {0, 1}) rack.CutOffAgent(node, true);
  for (int index = 0; index < 6; ++index) rack.testbed().SetSwitch(index, true, Condition::kCutOff);
  ASSERT_THAT(After(5), ElementsAre("management_down small"));
  EXPECT_THAT(last.findings[0].summary, HasSubstr("vpod train at unknown bandwidth"));
}

TEST_F(HeliosTest, ADeadBundleIsOneFinding) {
  Start({});
  for (size_t cable = rack.CableOf(12, 0); cable < rack.CableOf(16, 0); ++cable) {
    if (rack.devices().cables()[cable].switch_index / 2 == 2)
      rack.devices().SetPlugged(cable, false);
  }
  ASSERT_THAT(After(1), ElementsAre("bundle_down node3/tray2"));
  EXPECT_EQ(last.findings[0].links.size(), 24);
}

TEST_F(HeliosTest, ExchangedNodesOrAcceleratorsAreOneFindingEach) {
  Start({});
  for (int port = 0; port < 36; ++port) {
    for (int index = 0; index < 4; ++index) Swap(8 + index, port, 20 + index, port);
    Swap(40, port, 41, port);
  }
  ASSERT_THAT(After(1), ElementsAre("cables_swapped node2 and node5", "cables_swapped 40 and 41"));
  EXPECT_THAT(last.findings[1].summary, HasSubstr("accelerators 40 and 41 have each other's"));
}

TEST_F(DoctorTest, ANodeThatKeepsLosingPowerIsOneFindingUntilItHasStayedUp) {
  Start();
  rack.CyclePower(1, 3, 5);
  EXPECT_THAT(After(15), IsEmpty());
  rack.CyclePower(1, 3, 5);
  for (int look = 0; look < 20; ++look) ASSERT_THAT(After(1), ElementsAre("power_cycling node1"));
  EXPECT_THAT(After(300), IsEmpty());
}

TEST_F(HeliosTest, TwoPairsOfNodesThatWereExchangedFromTheStartAreTwoFindings) {
  for (int cable = 0; cable < 4 * 36; ++cable) {
    for (int node : {2, 9}) Swap(4 * node, cable, 4 * (node + 3), cable);
  }
  Start({});
  EXPECT_THAT(After(1),
              ElementsAre("cables_swapped node2 and node5", "cables_swapped node9 and node12"));
}

TEST_F(HeliosTest, ADeadLinkIsNamedOnANodeWhoseCablesWereExchanged) {
  Start({});
  for (int cable = 0; cable < 4 * 36; ++cable) Swap(8, cable, 20, cable);
  Unplug(9, 15);
  EXPECT_THAT(After(90), ElementsAre("cables_swapped node2 and node5", "link_down 9/15"));
}

TEST_F(HeliosTest, ALossySwitchMakesNoLinkWithoutAnAgentLookSilent) {
  Start(Range(0, 32));
  for (int node : {1, 2}) rack.CutOffAgent(node, true);
  for (size_t cable = 0; cable < rack.devices().cables().size(); ++cable) {
    if (rack.devices().cables()[cable].switch_index == 3)
      rack.wire(cable) = {{.loss = 0.15}, {.loss = 0.15}};
  }
  rack.Run(60);
  for (int look = 0; look < 6; ++look) {
    ASSERT_THAT(After(5), testing::UnorderedElementsAre(
                              "frame_loss tray1-sw1", "agent_silent node1", "agent_silent node2"));
  }
}

TEST_F(DoctorTest, AFlappingLinkIsNamedOnANodeThatKeepsLosingPower) {
  Start();
  rack.wire(rack.CableOf(5, 2)).flaps = true;
  rack.CyclePower(1, 5, 4);
  EXPECT_THAT(After(90), ElementsAre("power_cycling node1", "flapping 5/2"));
}

TEST_F(DoctorTest, AFlappingLinkIsNamedWithoutItsAgent) {
  Start();
  rack.CutOffAgent(1, true);
  rack.wire(rack.CableOf(5, 2)).flaps = true;
  EXPECT_THAT(After(90), ElementsAre("agent_silent node1", "flapping 5/2"));
}

TEST_F(HeliosTest, ADeadNodeHidesNoLossInItsBusyVpod) {
  Start(Range(0, 16), {.frames_per_second = 1e6, .all_to_all = true, .congestion = 0.01});
  rack.CutOffAgent(3, false);
  Impair(2, 7, {.loss = 0.06});
  EXPECT_THAT(After(70), ElementsAre("node_down node3", "frame_loss 2/7"));
}

TEST_F(HeliosTest, EachFindingNamesTheSerialNumberOfItsPart) {
  rack.signals().LabelParts();
  Start({});
  Unplug(1, 0);
  rack.CutOffAgent(1, false);
  PowerOffTray(2);
  // The parts that are dead have not been read for a long time.
  rack.SkipTime(std::chrono::hours(1));
  ASSERT_THAT(After(1), ElementsAre("tray_down tray2", "node_down node1", "link_down 1/0"));
  EXPECT_EQ(last.findings[1].next_step, "check its power (serial number SN-node1)");
  EXPECT_THAT(
      last.findings[0].summary,
      HasSubstr("(serial numbers SN-tray2-sw1 at tray2-sw1 and SN-tray2-sw0 at tray2-sw0)"));
  EXPECT_THAT(last.findings[2].summary, HasSubstr("replace it (serial number CABLE-36-0)"));
}

TEST_F(DoctorTest, ANodeThatConfirmsNoWriteIsWedged) {
  Start({});
  rack.testbed().SetNode(1, true, Condition::kHung);
  rack.CreateVpod("train", Range(0, 8));
  EXPECT_THAT(After(15), IsEmpty());
  EXPECT_THAT(After(10), ElementsAre("wedged node1"));
  rack.testbed().SetNode(1, true);
  EXPECT_THAT(After(5), IsEmpty());
}

TEST_F(DoctorTest, AnAcceleratorWithoutLinksIsOneFinding) {
  Start();
  for (int port = 0; port < 6; ++port) Unplug(5, port);
  ASSERT_THAT(After(1), ElementsAre("accelerator_down 5"));
  EXPECT_THAT(last.findings[0].summary, HasSubstr("vpod train has a member cut off"));
}

TEST_F(DoctorTest, ATrayThatNeverHadPowerIsMissing) {
  PowerOffTray(1);
  EXPECT_THAT(After(100), ElementsAre("switch_missing tray1"));
}

TEST_F(DoctorTest, AFlappingLinkStaysAFindingUntilItHasKeptStill) {
  Start();
  rack.wire(rack.CableOf(3, 2)).flaps = true;
  rack.Run(80);
  for (int look = 0; look < 20; ++look) ASSERT_THAT(After(7), ElementsAre("flapping 3/2"));
  rack.wire(rack.CableOf(3, 2)).flaps = false;
  rack.devices().SetPlugged(rack.CableOf(3, 2), true);
  EXPECT_THAT(After(1000), IsEmpty());
}

TEST_F(DoctorTest, ASilentLinkCostsBandwidthAndClearsWhenRepaired) {
  Start({0, 4});
  Impair(4, 1, {.loss = 1});
  // Probes fail alike from both sides. The counters tell the two links apart.
  ASSERT_THAT(After(45), ElementsAre("silent 4/1"));
  EXPECT_EQ(last.findings[0].affected[0].bandwidth->Text(), "5/6");
  Impair(4, 1, {});
  EXPECT_THAT(After(3), IsEmpty());
}

TEST_F(DoctorTest, LldpFindsASilentLinkThatNothingProbes) {
  Start({});
  Impair(4, 1, {.loss = 1});
  EXPECT_THAT(After(60), IsEmpty());
  EXPECT_THAT(After(150), ElementsAre("silent 4/1"));
}

TEST_F(DoctorTest, WaitsForLldpAsLongAsTheConfigurationSays) {
  rack.testbed().settings().link_timeout = std::chrono::seconds(200);
  rack.testbed().RestartManager();
  Start();
  rack.devices().SetLldp(rack.CableOf(2, 0), false);
  EXPECT_THAT(After(195), IsEmpty());
  EXPECT_THAT(After(10), ElementsAre("no_lldp 2/0"));
}

TEST_F(DoctorTest, ASilentSwitchIsFoundInSecondsAndNeverAsItsLinks) {
  Start();
  for (int id = 0; id < 8; ++id) Impair(id, 1, {.loss = 1});
  for (int look = 0; look < 2; ++look) EXPECT_THAT(After(1), IsEmpty());
  for (int look = 0; look < 70; ++look) ASSERT_THAT(After(1), ElementsAre("silent tray1-sw1"));
}

TEST_F(DoctorTest, ASwitchWithoutLldpIsNotSilent) {
  Start({0, 4});
  for (int accelerator = 0; accelerator < 8; ++accelerator) {
    rack.devices().SetLldp(rack.CableOf(accelerator, 0), false);
  }
  EXPECT_THAT(After(60), IsEmpty());
  EXPECT_THAT(After(30), ElementsAre("no_lldp tray0-sw0"));
}

TEST_F(DoctorTest, LossIsBlamedOnTheLinkAndNotOnItsPeers) {
  Start(Range(0, 8), {.frames_per_second = 1e6, .all_to_all = true, .congestion = 0.005});
  Impair(6, 3, {.loss = 0.02});
  EXPECT_THAT(After(90), ElementsAre("frame_loss 6/3"));
  Impair(6, 3, {});
  EXPECT_THAT(After(70), IsEmpty());
}

TEST_F(DoctorTest, FivePercentLossIsFoundInHalfAMinuteAndNoOtherLinkOnTheWay) {
  Start();
  for (int id = 0; id < 8; ++id) {
    const std::string finding = fmt::format("frame_loss {}/{}", id, id % 6);
    Impair(id, id % 6, {.loss = 0.05});
    for (int look = 0; look < 30; ++look) ASSERT_THAT(After(1), testing::Each(finding));
    EXPECT_THAT(After(0), ElementsAre(finding));
    Impair(id, id % 6, {});
    for (int look = 0; look < 61; ++look) ASSERT_THAT(After(1), testing::Each(finding));
    ASSERT_THAT(After(0), IsEmpty());
  }
}

TEST_F(DoctorTest, TwoLossySwitchesAreNotTheDomainAndTwoLinksNotTheirSwitch) {
  Start();
  for (int id = 0; id < 8; ++id) {
    for (int port : {0, 1}) Impair(id, port, {.loss = 0.05});
  }
  for (int id : {1, 6}) Impair(id, 2, {.loss = 0.05});
  EXPECT_THAT(After(90),
              testing::UnorderedElementsAre("frame_loss tray0-sw0", "frame_loss tray1-sw1",
                                            "frame_loss 1/2", "frame_loss 6/2"));
}

TEST_F(DoctorTest, DrainingALossyLinkDoesNotPassTheBlameToItsPeers) {
  Start(Range(0, 8), {.frames_per_second = 1e6});
  Impair(6, 3, {.loss = 0.03});
  ASSERT_THAT(After(55), ElementsAre("frame_loss 6/3"));
  ASSERT_TRUE(rack.testbed().Change(DrainPart{{PartKind::kLink, "6/3"}}).ok());
  for (int look = 0; look < 70; ++look) ASSERT_THAT(After(1), IsEmpty());
}

TEST_F(DoctorTest, AStarvedHostIsNoFinding) {
  Start();
  for (const double stalls : {0.02, 0.05, 0.1, 0.2, 0.4}) {
    for (int node : {0, 1}) rack.Starve(node, stalls);
    for (int look = 0; look < 300; ++look) ASSERT_THAT(After(2), IsEmpty()) << stalls;
  }
}

TEST_F(HeliosTest, ThePeersOfAStarvedHostAreNoFinding) {
  Start(Range(0, 16));
  for (const double stalls : {0.1, 0.2, 0.3, 0.4, 0.5}) {
    rack.Starve(0, stalls);
    for (int look = 0; look < 30; ++look) ASSERT_THAT(After(3), IsEmpty()) << stalls;
  }
}

TEST_F(DoctorTest, LossBetweenTheOnlyTwoMembersNamesBoth) {
  Start({0, 4});
  Impair(4, 3, {.loss = 0.05});
  ASSERT_THAT(After(90), ElementsAre("frame_loss 0/3 or 4/3"));
  EXPECT_TRUE(last.findings[0].ambiguous);
}

TEST_F(DoctorTest, EvenLossOnAnIdleRackIsNotCongestion) {
  Start();
  for (int port = 0; port < 24; ++port) Impair(4 + port / 6, port % 6, {.loss = 0.05});
  EXPECT_THAT(After(60), ElementsAre("frame_loss node1"));
}

TEST_F(DoctorTest, TrafficShowsCorruptionTooRareForProbes) {
  Start(Range(0, 8), {.frames_per_second = 1e6, .all_to_all = true});
  rack.wire(rack.CableOf(2, 2)).to_node.damage = 1e-5;
  rack.wire(rack.CableOf(7, 5)).to_switch.damage = 1e-5;
  EXPECT_THAT(After(30), ElementsAre("corruption 7/5", "corruption 2/2"));
}

TEST_F(DoctorTest, CongestionIsNoFinding) {
  Start(Range(0, 8), kHeavy);
  for (int look = 0; look < 60; ++look) ASSERT_THAT(After(5), IsEmpty());
  EXPECT_THAT(last.notes, testing::Contains(HasSubstr("passes for congestion")));
}

TEST_F(DoctorTest, SignalledCongestionIsNamedAndNotGuessed) {
  Traffic traffic = kHeavy;
  traffic.signals = true;
  Start({0, 4}, traffic);
  ASSERT_THAT(After(60), IsEmpty());
  EXPECT_THAT(
      last.notes,
      ElementsAre(
          HasSubstr("swp1 and 3 more are congested, with up to 512 KiB waiting for accelerator 0"),
          HasSubstr("swp5 and 3 more are congested"), HasSubstr("not probed")));
}

TEST_F(DoctorTest, ASlowPortThatOverflowsIsCongestedAndNotLossy) {
  Start(Range(0, 8), {.frames_per_second = 1e6, .all_to_all = true});
  Wire& wire = rack.wire(rack.CableOf(7, 1));
  wire.overflow = 0.03;
  ASSERT_THAT(After(90), IsEmpty());
  EXPECT_THAT(
      last.notes,
      ElementsAre("tray1-sw1 swp8 is congested, with up to 512 KiB waiting for accelerator 7"));

  // The same loss, with no signal.
  wire = {.to_node = {.loss = 0.03}};
  EXPECT_THAT(After(120), ElementsAre("frame_loss 7/1"));
  EXPECT_THAT(last.notes, IsEmpty());
}

TEST_F(DoctorTest, ASwapIsFoundFromHistoryUntilItIsPutBack) {
  Start();
  Swap(0, 0, 7, 1);
  ASSERT_THAT(After(1), ElementsAre("cables_swapped 0/0 and 7/1"));
  EXPECT_EQ(last.findings[0].next_step,
            "plug node0 a0p0 into tray0-sw0 swp1 and node1 a3p1 into tray1-sw1 swp8");
  EXPECT_THAT(last.findings[0].evidence,
              testing::Contains("so all ports of station 0/0 lead to tray1"));
  Swap(0, 0, 7, 1);
  EXPECT_THAT(After(1), IsEmpty());
}

TEST_F(DoctorTest, ASwapFromTheStartIsFoundByThePatternAndItsRepairIsNone) {
  Swap(1, 2, 6, 4);
  Start();
  ASSERT_THAT(After(1), ElementsAre("cables_swapped 1/2 and 6/4"));
  EXPECT_THAT(last.findings[0].evidence[0], HasSubstr("pattern"));
  Swap(1, 2, 6, 4);
  EXPECT_THAT(After(1), IsEmpty());
}

TEST_F(DoctorTest, ThreeCablesInEachOthersPlacesAreOneFinding) {
  Start();
  Swap(0, 0, 1, 0);
  Swap(1, 0, 2, 0);
  EXPECT_THAT(After(1), ElementsAre("cables_swapped 0/0, 1/0 and 2/0"));
}

TEST_F(DoctorTest, ASwitchsMtuIsOneFindingAndRoomToSpareIsNone) {
  Start();
  for (size_t cable = 0; cable < 48; ++cable) rack.devices().SetMtu(cable, End::kSwitch, 9216);
  EXPECT_THAT(After(1), IsEmpty());
  for (int id = 0; id < 8; ++id) rack.devices().SetMtu(rack.CableOf(id, 1), End::kSwitch, 1500);
  EXPECT_THAT(After(1), ElementsAre("mtu_mismatch tray1-sw1"));
  for (size_t cable = 0; cable < 48; ++cable) rack.devices().SetMtu(cable, End::kSwitch, 1500);
  EXPECT_THAT(After(1), ElementsAre("mtu_mismatch small"));
}

TEST_F(DoctorTest, OfTwoVersionsTheOlderIsNamedAndItsTextStaysText) {
  for (const auto& [node, version] : {std::pair(0, "1.9\x1b[2J"), {1, "1.10"}}) {
    SimulatedRack::Traits traits = rack.devices().node_traits(node);
    traits.versions = {{"firmware", version}, {"driver-installed", version}};
    rack.devices().SetNodeTraits(node, traits);
  }
  ASSERT_THAT(After(1), ElementsAre("firmware_mismatch node0"));
  EXPECT_THAT(last.findings[0].summary, HasSubstr(R"(has firmware "1.9\x1b[2J", unlike)"));
}

TEST_F(DoctorTest, NamesASwitchThatAnotherManagerHasClaimed) {
  Start();
  rack.devices().Connect(2, SimulatedRack::ElectionId{Term(99), 1});
  rack.testbed().SetSwitch(2, true, Condition::kCutOff);
  rack.Run(1);
  rack.testbed().SetSwitch(2, true);
  EXPECT_THAT(After(1), testing::Contains("refuses_writes tray1-sw0"));
}

TEST_F(DoctorTest, NamesTheManagerWhenItHoldsItsWrites) {
  Start();
  rack.testbed().disk_full = true;
  Swap(0, 0, 1, 0);
  EXPECT_THAT(After(1), testing::Contains("writes_held small"));
}

TEST(Runbooks, ThereIsOneForEachKindAndNoOther) {
  std::ifstream file("Documentation/operate/runbooks.md");
  std::vector<std::string> headings;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("## ")) headings.push_back(line.substr(3));
  }
  EXPECT_EQ(headings, std::vector<std::string>(kKindNames.begin(), kKindNames.end()));
}

}  // namespace
}  // namespace ualink::doctor
