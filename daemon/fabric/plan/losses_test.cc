// SPDX-License-Identifier: Apache-2.0
// Nothing in use, and nothing that others made, is ended without force.

#include "daemon/fabric/plan/change.h"
#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using ::testing::Not;

class Losses : public ReconcilerTest {
 protected:
  static constexpr VlanId kTheirs{100};

  explicit Losses(const Settings& settings = {}) : ReconcilerTest(kRack, settings) {}

  void OpenWindows(int id, uint32_t count = 3) {
    bed_.devices().SetOpenWindows(id, count);
    bed_.Drain();
  }
  void CutOff(int node) {
    bed_.SetNode(node, true, Condition::kCutOff);
    bed_.Drain();
  }
  std::vector<std::string> LossesOfLastChange() {
    std::vector<std::string> lines;
    for (const Loss& loss : bed_.last_plan.losses) lines.push_back(loss.detail);
    return lines;
  }
  VpodId HeldBy(int id) { return bed_.devices().config(id)->vpod; }

  // As another maker's manager would: without our metadata.
  void SetUpForeignVpod(const std::vector<int>& holders, const std::vector<int>& members) {
    for (int id : holders) {
      AcceleratorConfig config = *bed_.devices().config(id);
      config.fabric = {};
      config.vpod = VpodId(7);
      for (int member : members) config.members.set(member);
      bed_.devices().Configure(id / 4, bed_.devices().Guid(id / 4, id % 4), config);
      bed_.devices().SetOpenWindows(id, 1);
    }
  }
  void WireForeignVpod(const std::vector<int>& members) {
    for (int id : members) {
      for (int port = 0; port < 6; ++port) {
        const Rack::Cable& cable = bed_.devices().cables()[id * 6 + port];
        const MacKey address{kTheirs,
                             PortAddress(*bed_.devices().config(id)->ports[port].plane, Id(id))};
        bed_.EditByHand(cable.switch_index, {.vlans = {{kTheirs, "theirs"}},
                                             .access_vlans = {{cable.switch_port_name(), kTheirs}},
                                             .static_macs = {{address, cable.switch_port_name()}}});
      }
    }
  }
  // swp4 leads to accelerator 3.
  void AddOwnVlan(VlanId vlan) {
    bed_.EditByHand(0, {.vlans = {{vlan, ""}}, .access_vlans = {{"swp4", vlan}}});
  }
  bool HasOwnVlan(VlanId vlan) {
    const SimulatedRack::Tables& tables = bed_.devices().tables(0);
    return tables.access_vlans.contains("swp4") && tables.access_vlans.at("swp4") == vlan;
  }
  void LoseState() {
    bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
    Restart();
  }
};

TEST_F(Losses, ASilentNodeMayHaveWindowsOpenEvenAfterARestart) {
  Create("a", {0, 4});
  Create("b", {5});
  CutOff(0);
  for (int round = 0; round < 2; ++round, Restart()) {
    for (const Request& request :
         std::vector<Request>{DeleteVpod{"a"}, RemoveMembers{"a", {0}}, ApplyLayout{{{"a", {4}}}},
                              ApplyLayout{.prune = true}}) {
      EXPECT_EQ(WhyNot(request), Reason::kVpodBusy) << request.index();
    }
    EXPECT_FALSE(bed_.Change(MoveMembers{"a", "b", {0}}).ok());
  }
  Do(RemoveMembers{"a", {4}});
  Do(DeleteVpod{.name = "a", .force = true});
  EXPECT_THAT(LossesOfLastChange(), ElementsAre(HasSubstr("node0 does not report accelerator 0")));
}

TEST_F(Losses, AnIdleVpodAndADeadNodeNeedNoForce) {
  Create("idle", {0, 1});
  Create("dead", {4, 5});
  OpenWindows(4);
  bed_.SetNode(1, false);
  bed_.Drain();
  Delete("idle");
  Delete("dead");
}

TEST_F(Losses, ARefusalAndAForcedChangeListEverything) {
  Create("a", {0});
  Create("b", {1});
  OpenWindows(0, 2);
  OpenWindows(1, 1);
  EXPECT_EQ(MessageOf(bed_.Change(ApplyLayout{.prune = true})),
            "vpod \"a\": programs have 2 open windows in it; vpod \"b\": programs have 1 open "
            "window in it; stop them, or use --force");
  Do(ApplyLayout{.force = true, .prune = true});
  EXPECT_EQ(LossesOfLastChange().size(), 2);
}

TEST_F(Losses, ALayoutKeepsWhatItLacksUnlessItPrunes) {
  Create("slurms", {0, 1});
  EXPECT_EQ(WhyNot(ApplyLayout{}), Reason::kInvalidRequest);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"new", {0}}}}), Reason::kAcceleratorTaken);
  EXPECT_EQ(WhyNot(ApplyLayout{{{.name = "new", .size = 7}}}), Reason::kNotEnoughFree);
  Do(ApplyLayout{{{.name = "new", .size = 6}}});
  EXPECT_THAT(bed_.last_plan.kept, ElementsAre("slurms"));
  EXPECT_EQ(Members("slurms"), "0-1");
  Do(ApplyLayout{.vpods = {{.name = "new", .size = 8}}, .prune = true});
  EXPECT_EQ(bed_.snapshot().vpods.size(), 1);
}

TEST_F(Losses, NeitherADrainNorAWeakMemberBreaksAFloorUnforced) {
  Do(CreateVpod{.name = "a", .accelerators = {0, 4}, .floor = {2, 3}});
  Do(DrainPart{{PartKind::kTray, "tray0"}});
  EXPECT_THAT(MessageOf(bed_.Change(DrainPart{{PartKind::kTray, "tray1"}})),
              HasSubstr("left with 1/3 of its bandwidth, below its floor of 2/3"));
  Do(DrainPart{{PartKind::kLink, "5/1"}});
  EXPECT_EQ(WhyNot(AddMembers{"a", {5}}), Reason::kWouldCutVpod);
  Do(DrainPart{{PartKind::kTray, "tray1"}, /*force=*/true});
  EXPECT_TRUE(Vpod("a").below_floor);
}

TEST_F(Losses, AdoptKeepsAnotherManagersVpodUnderTraffic) {
  SetUpForeignVpod({0, 4}, {0, 4});
  WireForeignVpod({0, 4});
  LoseState();
  ASSERT_EQ(PathsInUse(0, 4), 6);
  KeepTraffic(0, 4);
  EXPECT_THAT(MessageOf(bed_.Change(ResetRack{})),
              HasSubstr("deletes vpod \"vpod-7\": accelerators 0,4"));
  Do(AdoptRack{});
  EXPECT_EQ(Members("vpod-7"), "0,4");
  EXPECT_EQ(Vpod("vpod-7").state, VpodState::kReady);
  EXPECT_EQ(Vpod("vpod-7").record.vlan, kTheirs);

  // It is ours from now on, though its VLAN does not have our name.
  LoseState();
  Do(AdoptRack{});
  EXPECT_EQ(Members("vpod-7"), "0,4");
  bed_.after_each_message = [] {};
  Do(DeleteVpod{.name = "vpod-7", .force = true});
  EXPECT_THAT(bed_.devices().tables(0).vlans, IsEmpty());
}

TEST_F(Losses, AdoptListsAForeignVpodThatIsNotWhole) {
  SetUpForeignVpod({0, 1}, {0, 1, 4});
  LoseState();
  for (const Request& request : std::vector<Request>{AdoptRack{}, ResetRack{}}) {
    EXPECT_THAT(MessageOf(bed_.Change(request)),
                HasSubstr("vpod 7 of another manager is not whole on the devices, and ends on "
                          "accelerators 0-1, with 2 open windows"));
  }
  EXPECT_EQ(HeldBy(0), VpodId(7));
  Do(AdoptRack{/*force=*/true});
  EXPECT_EQ(HeldBy(0), kNoVpod);
  EXPECT_TRUE(bed_.disk.vpods.empty());
}

TEST_F(Losses, AForeignVpodThatTurnsUpLaterIsLeftAlone) {
  Create("ours", {0});
  SetUpForeignVpod({4, 5}, {4, 5});
  Restart();
  EXPECT_EQ(HeldBy(4), VpodId(7));
  EXPECT_TRUE(bed_.snapshot().settled());
  EXPECT_THAT(TextsOf(bed_.snapshot().nodes.at(NodeSlot(1))->warnings)[0],
              HasSubstr("is left alone"));
  EXPECT_EQ(WhyNot(CreateVpod{.name = "a", .size = 6}), Reason::kNotEnoughFree);
  EXPECT_EQ(WhyNot(CreateVpod{"a", {4}}), Reason::kNeedsForce);
  Do(CreateVpod{.name = "a", .accelerators = {4}, .force = true});
  EXPECT_EQ(Vpod("a").state, VpodState::kReady);
  EXPECT_EQ(HeldBy(5), VpodId(7));
}

TEST_F(Losses, ASwitchKeepsItsOwnVlanUntilAResetIsForced) {
  AddOwnVlan(kTheirs);
  LoseState();
  Do(AdoptRack{});
  Do(CreateVpod{.name = "a", .size = 7});
  Restart();
  Delete("a");
  EXPECT_TRUE(HasOwnVlan(kTheirs));
  EXPECT_THAT(MessageOf(bed_.Change(CreateVpod{"b", {3}})),
              HasSubstr("takes accelerator 3 out of VLAN 100 of tray0-sw0"));
  EXPECT_EQ(WhyNot(ResetRack{}), Reason::kNeedsForce);
  Do(ResetRack{/*force=*/true});
  EXPECT_THAT(bed_.devices().tables(0).vlans, IsEmpty());
}

TEST_F(Losses, ALaterSwitchWhoseOwnVlanHasAVpodsNumberDoesNotCarryThatVpod) {
  Create("a", {0, 4});
  const VlanId vlan = Vpod("a").record.vlan;
  bed_.SetSwitch(0, false);
  bed_.devices().ReplaceSwitch(0);
  bed_.SetSwitch(0, true);
  AddOwnVlan(vlan);
  for (int round = 0; round < 2; ++round) {
    Restart();
    EXPECT_EQ(bed_.devices().tables(0).access_vlans.size(), 1);
    EXPECT_EQ(Vpod("a").bandwidth, Fraction::Of(5, 6));
  }
  EXPECT_THAT(TextsOf(bed_.snapshot().switches.begin()->second->warnings),
              ElementsAre(HasSubstr("of its own")));
  Delete("a");
  EXPECT_TRUE(HasOwnVlan(vlan));
  EXPECT_TRUE(bed_.disk.vpods.empty());
}

TEST_F(Losses, AMembersPortIsNeverLeftInAnothersVlan) {
  Create("a", {3, 4});
  const MacKey address = bed_.devices().tables(0).static_macs.begin()->first;
  bed_.EditByHand(0, {.vlans = {{kTheirs, "theirs"}},
                      .access_vlans = {{"swp4", kTheirs}},
                      .static_macs = {{address, std::nullopt}}});
  bed_.RunFor(seconds(1));
  EXPECT_EQ(PathsInUse(3, 4), 6);
  EXPECT_TRUE(bed_.devices().tables(0).vlans.contains(kTheirs));
  EXPECT_THAT(TakeEvents(EventKind::kTablesEdited).back(), HasSubstr("put them in: swp4"));
}

TEST_F(Losses, ARestoreOverASoundStateNeedsForceAndLosesNoDrainLabelOrEvent) {
  const Intent backup = bed_.reconciler().Export();
  Do(CreateVpod{"job", {0, 4}, 0, {{"slurm/job", "7"}}});
  Do(DrainPart{{PartKind::kTray, "tray1"}});
  const size_t events = bed_.snapshot().events.size();
  EXPECT_EQ(WhyNot(RestoreState{backup}), Reason::kNeedsForce);

  Do(RestoreState{backup, /*force=*/true});
  Do(RestoreState{backup});
  Restart();
  EXPECT_EQ(bed_.reconciler().Export().replaced->vpods.size(), 1);
  Do(AdoptRack{});
  EXPECT_EQ(Vpod("job").record.labels.at("slurm/job"), "7");
  EXPECT_EQ(PathsInUse(0, 4), 4);
  EXPECT_GT(bed_.disk.events.size(), events);
  EXPECT_EQ(bed_.disk.events.begin()->first, EventRevision(1));
}

TEST_F(Losses, ALeaverThatCouldReachAQuarantinedPeerStaysInQuarantine) {
  Create("old", {0, 4});
  OpenWindows(4);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  CutOff(1);
  Do(DeleteVpod{.name = "old", .force = true});
  EXPECT_TRUE(bed_.snapshot().vpods.empty());
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kQuarantined);
  EXPECT_THAT(MessageOf(bed_.Change(CreateVpod{"new", {0}})), HasSubstr("until its paths"));
  EXPECT_EQ(WhyNot(CreateVpod{.name = "new", .size = 4}), Reason::kNotEnoughFree);
  bed_.SetSwitch(0, true);
  bed_.Drain();
  Create("new", {0});
}

TEST_F(Losses, AnEarlierStateLeavesTheJobsOfALaterOneAlone) {
  Create("old", {0, 1});
  const Intent earlier = bed_.disk;
  for (const bool power : {false, true}) {
    for (int node : {0, 1}) bed_.SetNode(node, power);
    for (int index = 0; index < kRack.switches(); ++index) bed_.SetSwitch(index, power);
  }
  LoseState();
  Create("job", {0, 1, 4});
  for (int id : {0, 1, 4}) OpenWindows(id);
  KeepTraffic(0, 4);
  bed_.disk = earlier;
  Restart();
  EXPECT_THAT(bed_.snapshot().writes_held(), HasSubstr("runs vpod \"job\" of another manager"));
  Do(AdoptRack{});
  EXPECT_EQ(Members("job"), "0-1,4");
}

TEST_F(Losses, AnAgentThatHangsOnAWriteMayHaveWindowsOpen) {
  Create("a", {0, 4});
  bed_.SetNode(1, true, Condition::kHung);
  Do(AddMembers{"a", {1}});
  bed_.RunFor(kDefaults.device_timeout);
  EXPECT_EQ(WhyNot(DeleteVpod{"a"}), Reason::kVpodBusy);
}

TEST_F(Losses, AdoptListsAllThatItHasNotRead) {
  Create("p", {0, 1});
  Create("q", {4, 5});
  CutOff(1);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  LoseState();
  Do(AdoptRack{/*force=*/true});
  EXPECT_THAT(LossesOfLastChange(),
              ElementsAre(HasSubstr("carry vpod \"p\""), HasSubstr("none of its nodes")));
}

TEST_F(Losses, AResetLiftsNoDrainUnforced) {
  Do(DrainPart{{PartKind::kTray, "tray1"}});
  EXPECT_THAT(MessageOf(bed_.Change(ResetRack{})), HasSubstr("lifts the drain of tray1"));
}

TEST_F(Losses, AVpodWithNoMembersDoesNotClaimAnothersVlan) {
  Do(ApplyLayout{{{"empty"}}});
  AddOwnVlan(Vpod("empty").record.vlan);
  bed_.Drain();
  EXPECT_TRUE(HasOwnVlan(Vpod("empty").record.vlan));
}

TEST_F(Losses, AVpodLeavesASwitchWhoseUplinkHasItsVlan) {
  Create("a", {0, 4});
  const auto report_uplink = [&](std::set<VlanId> vlans) {
    bed_.reconciler().SwitchReported("tray0-sw0",
                                     {.ports = {{.name = "up", .trunk_vlans = std::move(vlans)}},
                                      .tables = {.access_vlans = {{"up", kSeveralVlans}}}});
    bed_.Drain();
  };
  bed_.EditByHand(0, {.vlans = {{kTheirs, "theirs"}}});
  bed_.Drain();
  report_uplink({kTheirs, Vpod("a").record.vlan});
  EXPECT_EQ(PathsInUse(0, 4), 5);
  report_uplink({kTheirs});
  EXPECT_EQ(PathsInUse(0, 4), 6);
}

class TwoTenants : public Losses {
 protected:
  explicit TwoTenants(bool share_nodes = false)
      : Losses({.tenants = {{"acme", {8, 8}}, {"zenith", {8, 8}}}, .share_nodes = share_nodes}) {}

  static CreateVpod Of(const std::string& tenant, uint32_t size = 2) {
    return {.name = tenant, .size = size, .tenant = tenant};
  }
};

TEST_F(TwoTenants, GetANodeEach) {
  Do(Of("acme"));
  EXPECT_EQ(WhyNot(CreateVpod{.name = "z", .accelerators = {2}, .tenant = "zenith"}),
            Reason::kAcceleratorUnavailable);
  EXPECT_EQ(WhyNot(CreateVpod{"operators", {2}}), Reason::kAcceleratorUnavailable);
  EXPECT_EQ(FormatIds(FreeAccelerators(bed_.snapshot(), "")), "4-7");
  EXPECT_EQ(FormatIds(FreeAccelerators(bed_.snapshot(), "acme")), "2-7");
  EXPECT_EQ(FitnessOf(bed_.snapshot(), Accelerator(2)).fitness, Fitness::kReserved);
  Do(Of("zenith"));
  EXPECT_EQ(Members("zenith"), "4-5");
}

TEST_F(TwoTenants, GetANodeEachInOneLayoutAndNoneBesideTheOperator) {
  EXPECT_EQ(WhyNot(ApplyLayout{{{.name = "a", .accelerators = {0}, .tenant = "acme"}, {"b", {1}}}}),
            Reason::kAcceleratorUnavailable);
  Do(ApplyLayout{{{.name = "operators", .size = 1}, Of("acme", 1)}});
  EXPECT_NE(Vpod("acme").nodes, Vpod("operators").nodes);
  EXPECT_EQ(WhyNot(Of("zenith", 1)), Reason::kNotEnoughFree);
}

TEST_F(TwoTenants, ANodeThatOneGivesBackIsForNobodyElseUntilItIsReclaimed) {
  Do(Of("acme", 8));
  EXPECT_EQ(WhyNot(ReclaimNode{"node0"}), Reason::kPartInUse);
  Delete("acme");
  Restart();
  EXPECT_EQ(WhyNot(Of("zenith")), Reason::kNotEnoughFree);
  EXPECT_EQ(ReasonOf(bed_.Change(ReclaimNode{"node1"}, {}, "zenith")), Reason::kNotAllowed);
  Do(ReclaimNode{"node1"});
  Do(Of("zenith"));
  Do(Of("acme"));
  EXPECT_EQ(Members("zenith"), "4-5");
}

TEST_F(TwoTenants, NeitherARestoreNorForgettingCleansANode) {
  const Intent backup = bed_.reconciler().Export();
  Do(Of("acme", 8));
  Delete("acme");
  Do(RestoreState{backup, /*force=*/true});
  Do(AdoptRack{});
  EXPECT_EQ(WhyNot(Of("zenith")), Reason::kNotEnoughFree);
  bed_.SetNode(0, false);
  bed_.Drain();
  EXPECT_THAT(MessageOf(bed_.Change(ForgetPart{{PartKind::kNode, "node0"}})),
              HasSubstr("reclaim it first"));
}

TEST_F(TwoTenants, NeitherCanForceOthersWorkAway) {
  AddOwnVlan(kTheirs);
  bed_.Drain();
  const absl::Status refused =
      bed_.Change(CreateVpod{.name = "a", .accelerators = {3}, .force = true}, {}, "acme");
  EXPECT_EQ(ReasonOf(refused), Reason::kAcceleratorUnavailable);
  EXPECT_THAT(MessageOf(refused), Not(HasSubstr("tray0")));
}

class TwoTenantsThatShare : public TwoTenants {
 protected:
  TwoTenantsThatShare() : TwoTenants(/*share_nodes=*/true) {}
};

TEST_F(TwoTenantsThatShare, ArePackedOntoOneNode) {
  Do(Of("acme"));
  Do(Of("zenith"));
  EXPECT_EQ(Members("zenith"), "2-3");
}

TEST_F(Losses, NoKeyIsSentInPlainText) {
  Do(CreateVpod{.name = "secret", .accelerators = {0, 1, 4}, .encrypted = true});
  const size_t keys = bed_.devices().keys_given(0).size();
  bed_.settings().insecure = true;
  Restart();
  for (const Request& request : std::vector<Request>{
           CreateVpod{.name = "b", .size = 1, .encrypted = true}, RotateKey{"secret"},
           AddMembers{"secret", {5}}, ApplyLayout{{{.name = "b", .size = 1, .encrypted = true}}}}) {
    EXPECT_EQ(WhyNot(request), Reason::kInsecure) << request.index();
  }
  KeepTraffic(0, 4);
  Do(RemoveMembers{"secret", {1}});
  bed_.RunFor(2 * kDefaults.key_lifetime);
  EXPECT_EQ(bed_.devices().keys_given(0).size(), keys);
  EXPECT_EQ(Vpod("secret").state, VpodState::kReady);
  EXPECT_THAT(Vpod("secret").key_pending.at(0).why.Text(), HasSubstr("plain text"));
}

class HostNames : public Losses {
 protected:
  void Rename(int node, const std::string& name) {
    NodeHello hello = bed_.devices().Hello(node);
    hello.name = name;
    bed_.reconciler().NodeLost(hello.slot);
    ASSERT_EQ(bed_.reconciler().NodeConnected(hello), absl::OkStatus());
    bed_.Drain();
  }
  static CreateVpod On(const std::string& node) {
    CreateVpod request{.name = "a"};
    request.accelerators.nodes = {node};
    return request;
  }
};

TEST_F(HostNames, TheDomainMayBeLeftOutWhereThatIsUnambiguous) {
  Rename(1, "gpu5.example.org");
  for (const char* name : {"gpu5", "GPU5.Example.org", "gpu5.example"}) {
    Do(On(name));
    EXPECT_EQ(Members("a"), "4-7") << name;
    Delete("a");
  }
  Do(On("node0.example.org"));
  Delete("a");
  for (const char* name : {"gpu", "gpu50", "gpu5.other.org", ""}) {
    EXPECT_EQ(WhyNot(On(name)), Reason::kNotFound) << name;
  }
  Rename(0, "gpu5.other.org");
  EXPECT_THAT(MessageOf(bed_.Change(On("gpu5"))),
              HasSubstr("may be gpu5.other.org or gpu5.example.org"));
  EXPECT_EQ(WhyNot(DrainPart{{PartKind::kNode, "gpu5"}}), Reason::kInvalidRequest);
}

TEST_F(HostNames, ATenantsListReservesByShortNamesAndReportsTheUnknown) {
  bed_.settings().tenants = {{"acme", {8, 8, {"gpu5", "gpu6"}}}};
  Restart();
  Rename(1, "gpu5.example.org");
  EXPECT_THAT(MessageOf(bed_.Change(On("gpu5"))), HasSubstr("which is acme's"));
  ASSERT_EQ(bed_.snapshot().unmatched_nodes.size(), 1);
  EXPECT_EQ(bed_.snapshot().unmatched_nodes[0].name, "gpu6");
}

}  // namespace
}  // namespace ualink
