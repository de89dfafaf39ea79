// SPDX-License-Identifier: Apache-2.0
//
// OpenConfig targets that lack something. contract_test.cc has what all of them must do.
#include "tests/support/switch_driver_fixture.h"
#include "tests/support/switch_stand_in.h"

namespace ualink::switches {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr char kStaticPort[] =
    "network-instances/network-instance/fdb/mac-table/entries/entry/interface/interface-ref/config";

// A scripted target, and a manager that has read it.
struct Rig {
  explicit Rig(const std::vector<std::string>& options, const Access& access = {})
      : target("openconfig", options),
        manager(target.address(), Term(1), true, kTestTiming, access) {
    manager.AwaitWhole();
  }

  void Write(const TableDelta& delta, const TableDelta& result) {
    const WriteResult written = manager.Write(delta);
    ASSERT_EQ(written.outcome, Outcome::kDone) << written.reason;
    manager.AwaitTables(result);
  }
  const std::vector<std::string>& warnings() { return manager.Now().identity.warnings; }

  const StandIn target;
  Manager manager;
};

TEST(Makers, NeedOnlyPortsVlansAndAChassisId) {
  Rig rig({"openconfig", "--instance", "red", "--lack", "system", "--lack",
           "network-instances/network-instance/state", "--no-capabilities", "--streams",
           "JSON_IETF", "--only-sample", "--least-interval", "0.06"},
          {.dialect = Access::Dialect::kOpenConfig});
  EXPECT_EQ(rig.manager.seen.identity.chassis_id, "aa:bb");
  rig.Write(Grant(), Grant());
  rig.Write(Revocation(), {});
  EXPECT_EQ(rig.target.Ask("forwarding"), "");
  EXPECT_THAT(Manager(rig.target.address()).losses.Pop(), HasSubstr("no Capabilities call"));
}

TEST(Makers, AreAskedWhatTheyLackOnlyOnce) {
  Rig rig({"eos", "--port-name", "swp{}"});
  rig.Write(Grant(), Grant());
  rig.Write(Revocation(), {});
  const std::string subscriptions = rig.target.Ask("subscriptions");
  rig.Write(Grant(), Grant());
  rig.Write(Revocation(), {});
  EXPECT_EQ(rig.target.Ask("subscriptions"), subscriptions);
}

TEST(Makers, StopLearningOnlyOnceTheyShowAStaticAddress) {
  Rig whole({"openconfig"});
  EXPECT_THAT(whole.warnings(), Contains("learns addresses"));
  whole.Write(Grant(), Grant());
  EXPECT_EQ(whole.target.Ask("learns"), "False");
  whole.manager.Await(
      [&] { return std::ranges::count(whole.warnings(), "learns addresses") == 0; });

  Rig ignoring({"openconfig", "--ignoring", "--lack", kStaticPort});
  ignoring.Write(Grant(), Grant());
  EXPECT_EQ(ignoring.target.Ask("learns"), "True");
  EXPECT_THAT(ignoring.warnings(), Contains(HasSubstr("takes no static addresses")));
}

TEST(Makers, ThatAnswerNotFoundToAnAddressGetTheirVlans) {
  Rig rig({"openconfig", "--lack",
           "network-instances/network-instance/fdb/mac-table/entries/entry/config"});
  rig.Write(Grant(), Grant());
  EXPECT_EQ(rig.target.Ask("forwarding"), "swp1 10;");
  EXPECT_THAT(rig.warnings(), Contains(HasSubstr("takes no static addresses")));
}

TEST(Makers, ParkLeaversElsewhereWhenAVpodGetsThatVlan) {
  constexpr VlanId kHighest{30};
  Rig rig({"junos", "--port-name", "swp{}"}, {.highest_vlan = kHighest});
  rig.Write(Grant(), Grant());
  rig.Write(Revocation(), {});
  EXPECT_EQ(rig.target.Ask("vlans"), "1 30");

  const TableDelta late = {{{kHighest, "late"}}, {{"swp2", kHighest}}};
  rig.Write(late, late);
  EXPECT_EQ(rig.target.Ask("forwarding"), "swp2 30;");
  EXPECT_EQ(rig.target.Ask("vlans"), "1 29 30");
  EXPECT_EQ(rig.target.Ask("woken_ports"), "");

  rig.target.Ask("activate 29");
  rig.manager.AwaitTables({{{VlanId(29), "ual-parked-29"}, {kHighest, "late"}},
                           {{"swp1", VlanId(29)}, {"swp2", kHighest}}});
}

TEST(Makers, ThatCannotSuspendAVlanGiveEachLeaverItsOwn) {
  const std::string vlan = "network-instances/network-instance/vlans/vlan";
  const TableDelta both = {Grant().vlans, {{"swp1", kTrain}, {"swp2", kTrain}}};
  const TableDelta neither = {Revocation().vlans, {{"swp1", {}}, {"swp2", {}}}};
  for (const std::vector<std::string>& options :
       {std::vector<std::string>{"openconfig", "--lack", vlan + "/config/status"},
        {"openconfig", "--lack", vlan + "/config/status", "--ignoring"},
        {"openconfig", "--lack", vlan + "/state/status"},
        {"openconfig", "--never-suspends"}}) {
    SCOPED_TRACE(options.back());
    Rig rig(options);
    for (int round = 0; round < 2; ++round) {
      rig.Write(both, both);
      rig.Write(neither, {});
      EXPECT_THAT(rig.target.Ask("forwarding"),
                  testing::AnyOf("swp1 4094;swp2 4093;", "swp1 4093;swp2 4094;"));
      EXPECT_EQ(rig.target.Ask("vlans"), "1 4093 4094");
    }
    rig.manager.driver->Reconnect();
    rig.manager.AwaitWhole();
    EXPECT_TRUE(rig.manager.seen.tables.empty());
  }
}

TEST(Makers, ThatHaveNoVlanNamesAreOfNoUse) {
  const std::string vlan = "network-instances/network-instance/vlans/vlan";
  Rig rig({"openconfig", "--lack", vlan + "/config/name", "--lack", vlan + "/state/name"});
  EXPECT_THAT(rig.manager.seen.identity.unusable, HasSubstr("no names"));
}

TEST(Makers, GiveTheHealthThatTheirModelsHave) {
  const PortHealth optics = {{"MOD-1", "MOD-P"}, 70.5, -2.5, 1};
  PortHealth junos = optics;
  junos.uncorrectable_blocks = 3;
  junos.corrected_bits = 900;
  PortHealth all = junos;
  all.corrected_blocks = 700;
  all.uncorrectable_blocks = 2;
  all.pre_fec_ber = 2.5e-7F;
  for (const auto& [maker, encoding, expected] : {std::tuple("eos", "JSON_IETF", optics),
                                                  {"junos", "PROTO", junos},
                                                  {"openconfig", "PROTO", all}}) {
    const StandIn target("openconfig", {maker, "--streams", encoding, "--port-name", "swp{}"});
    const SwitchHealth health = HealthOf(target.address(), {"swp1", "swp2", "swp3"});
    EXPECT_EQ(health.chassis, (DeviceHealth{{"SW-1", "SW-P"}, 61.5})) << maker;
    EXPECT_EQ(health.ports.at("swp1"), expected) << maker;
    EXPECT_EQ(health.ports.at("swp2").rx_power_dbm, -7.25) << maker;
    EXPECT_EQ(health.ports.at("swp3"), PortHealth()) << maker;
  }
}

}  // namespace
}  // namespace ualink::switches
