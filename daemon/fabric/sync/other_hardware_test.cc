// SPDX-License-Identifier: Apache-2.0
// Nodes that lack a capability, and racks that another manager runs.

#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

class OtherHardware : public ReconcilerTest {
 protected:
  void GiveCapabilities(int node, std::vector<std::string> capabilities) {
    SimulatedRack::Traits traits = bed_.devices().node_traits(node);
    traits.capabilities = std::move(capabilities);
    bed_.devices().SetNodeTraits(node, traits);
    bed_.SendNode(node, false);
    bed_.Drain();
  }

  // A rack that no manager has seen, whose node 1 has no LLDP.
  void StartDeaf(bool switches_hear) {
    for (int node : {0, 1}) bed_.SetNode(node, false);
    GiveCapabilities(1, {kLiveDrains});
    for (size_t cable = 24; cable < 48; ++cable) bed_.devices().SetLldp(cable, switches_hear);
    bed_.disk = {.fabric = {FabricId(1), kRack.name, kRack.profile}};
    bed_.RestartManager();
    for (int node : {0, 1}) bed_.SetNode(node, true);
    bed_.Drain();
  }

  AssumeLinks TruePlan() {
    AssumeLinks plan;
    for (const Rack::Cable& cable : bed_.devices().cables()) {
      plan.cables.push_back({Rack::NodeName(cable.node), cable.node_port_name(),
                             kRack.SwitchName(cable.switch_index), cable.switch_port_name()});
    }
    return plan;
  }
};

TEST_F(OtherHardware, ANewEncapsulationReachesEveryAccelerator) {
  Create("train", {0, 4});
  for (const Encapsulation encapsulation : {Encapsulation::kUdp, Encapsulation::kRaw}) {
    bed_.settings().encapsulation = encapsulation;
    Restart();
    for (int node : {0, 1}) {
      for (const AcceleratorReport& report : bed_.devices().Hello(node).accelerators) {
        EXPECT_EQ(report.config.value().encapsulation, encapsulation);
      }
    }
    EXPECT_THAT(Vpod("train").pending, IsEmpty());
  }
}

TEST_F(OtherHardware, ANodeWithoutUdpIsKeptOutOfADomainThatUsesIt) {
  GiveCapabilities(1, {kLldp, kLiveDrains});
  bed_.settings().encapsulation = Encapsulation::kUdp;
  Restart();
  EXPECT_THAT(TakeEvents(EventKind::kDeviceKeptOut),
              ElementsAre(HasSubstr("node1 is kept out: it cannot carry frames in UDP")));
  EXPECT_EQ(WhyNot(CreateVpod{"train", {0, 4}}), Reason::kAcceleratorUnavailable);
}

TEST_F(OtherHardware, AChangeOfMembersSaysWhomItInterrupts) {
  GiveCapabilities(1, {kLldp, kLiveDrains});
  Create("train", {0, 4, 5});
  Do(AddMembers{"train", {1}});
  EXPECT_EQ(FormatIds(bed_.last_plan.differences.at(0).interrupted), "4-5");

  bed_.devices().SetOpenWindows(0, 1);
  bed_.Drain();
  EXPECT_THAT(MessageOf(bed_.Change(RemoveMembers{"train", {5}})),
              HasSubstr("interrupts accelerators 4; stop the programs, or use --force"));
  Do(DrainPart{{PartKind::kTray, "tray0"}});
  EXPECT_EQ(PathsInUse(4, 0), 4);
}

TEST_F(OtherHardware, ASilentMemberThatWouldBeResetCountsAsBusy) {
  GiveCapabilities(1, {kLldp, kLiveDrains});
  Create("train", {0, 1, 4});
  bed_.SetNode(1, true, Condition::kCutOff);
  bed_.Drain();
  EXPECT_EQ(WhyNot(RemoveMembers{"train", {1}}), Reason::kWouldCutVpod);
  Do(RemoveMembers{"train", {4}, /*force=*/true});
  EXPECT_THAT(bed_.last_plan.differences.at(0).interrupted, IsEmpty());
}

TEST_F(OtherHardware, AMovedCableGetsItsNewAddressOnlyWithTheNextChangeOfMembers) {
  GiveCapabilities(1, {kLldp, kLiveDrains});
  Create("train", {0, 4});
  const auto planes = [&] {
    std::vector<std::optional<PlaneId>> list;
    for (const PortConfig& port : bed_.devices().config(4)->ports) list.push_back(port.plane);
    return list;
  };
  const auto before = planes();
  bed_.devices().SwapCables(24, 25);
  bed_.Drain();
  EXPECT_EQ(planes(), before);
  EXPECT_EQ(Vpod("train").bandwidth.Text(), "2/3");
  Do(AddMembers{"train", {1}});
  EXPECT_EQ(Vpod("train").health, VpodHealth::kHealthy);
}

TEST_F(OtherHardware, WithoutLldpALinkComesFromWhatTheSwitchSees) {
  StartDeaf(/*switches_hear=*/true);
  EXPECT_EQ(Accelerator(0).links[0].source, LinkSource::kLldp);
  EXPECT_EQ(Accelerator(4).links[0].source, LinkSource::kSwitch);
  Create("train", {0, 4});
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

TEST_F(OtherHardware, OrFromAPlanThatStaysUncheckedUntilAProbeCrossesIt) {
  StartDeaf(/*switches_hear=*/false);
  EXPECT_THAT(Accelerator(4).links[0].detail, HasSubstr("cabling assume"));
  AssumeLinks wrong = TruePlan();
  std::swap(wrong.cables[24].switch_port, wrong.cables[30].switch_port);
  Do(wrong);
  EXPECT_EQ(bed_.last_plan.links, 24);
  Create("train", {0, 4});
  EXPECT_EQ(PathsInUse(0, 4), 5);

  Do(TruePlan());
  EXPECT_EQ(bed_.last_plan.links, 2);
  EXPECT_EQ(PathsInUse(0, 4), 6);
  bed_.reconciler().LinkProbed(Id(4), 0);
  bed_.Drain();
  Restart();
  EXPECT_EQ(Accelerator(4).links[0].source, LinkSource::kPlanAndPing);
  EXPECT_EQ(Accelerator(4).unchecked_links, 5);
  EXPECT_EQ(WhyNot(wrong), Reason::kPartInUse);
}

TEST_F(OtherHardware, LanesWaitForANodeThatCannotBeTold) {
  Testbed bed({"sim", "ualoe", 2, 1, 3, 2, 3, 1, 400'000'000'000, 1 << 30}, 1);
  bed.Drain();
  ASSERT_EQ(bed.Change(CreateVpod{"train", {0, 1}}), absl::OkStatus());
  bed.Drain();
  bed.SetNode(0, true, Condition::kCutOff);
  bed.devices().SwapCables(0, 1);
  bed.Drain();
  const auto from_0 = [](const Path& path) { return path.from == 0 && path.in_use; };
  EXPECT_EQ(std::ranges::count_if(FindPaths(bed.devices()), from_0), 4);
}

TEST(Observer, ShowsAnotherManagersVpodsAndFaultsAndWritesNothing) {
  Testbed bed(kRack, 1, {.observe_only = true});
  SimManager& owner =
      bed.StartRival({.fabric = {FabricId(7), kRack.name, kRack.profile}}, Settings());
  const auto send_nodes = [&](bool to_owner) {
    for (int node : {0, 1}) bed.SendNode(node, to_owner);
    bed.RunFor(kDefaults.link_timeout);
  };
  send_nodes(true);
  ASSERT_EQ(owner.Change(CreateVpod{"train", {0, 4}}), absl::OkStatus());
  send_nodes(true);
  send_nodes(false);
  EXPECT_TRUE(bed.snapshot().settled());
  EXPECT_EQ(FormatIds(bed.snapshot().vpods.at("train")->accelerators), "0,4");
  EXPECT_EQ(bed.snapshot().vpods.at("train")->state, VpodState::kReady);

  bed.devices().SetPlugged(0, false);
  bed.Drain();
  EXPECT_EQ(bed.snapshot().vpods.at("train")->bandwidth.Text(), "5/6");
  for (const Request& request : std::vector<Request>{CreateVpod{"mine", {1}}, ResetRack{true}}) {
    EXPECT_EQ(ReasonOf(bed.Change(request)), Reason::kObserveOnly);
  }

  send_nodes(true);
  ASSERT_EQ(owner.Change(DeleteVpod{"train"}), absl::OkStatus());
  send_nodes(true);
  send_nodes(false);
  EXPECT_TRUE(bed.snapshot().vpods.empty());
  bed.RestartManager();
  send_nodes(false);
  EXPECT_EQ(bed.device_writes + bed.claims, 0);
  EXPECT_THAT(bed.disk.vpods, IsEmpty());
}

}  // namespace
}  // namespace ualink
