// SPDX-License-Identifier: Apache-2.0
//
// SONiC's gaps and logins. The rest is in contract_test.cc.
#include <thread>

#include "common/net/switches/sonic/port_names.h"
#include "tests/support/switch_driver_fixture.h"
#include "tests/support/switch_stand_in.h"
#include "tests/support/test_file.h"

namespace ualink::switches {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Long enough for many polls.
void LetTimePass() { std::this_thread::sleep_for(6 * kTestTiming.poll_interval); }

TEST(Sonic, SaysWhatItCannotEnforceAndNoMore) {
  const StandIn target("sonic");
  Manager manager(target.address(), Term(1), /*claim=*/false);
  manager.AwaitWhole();
  const std::vector<std::string>& warnings = manager.seen.identity.warnings;
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not lock"), HasSubstr("floods"),
                                    HasSubstr("learns addresses")));

  target.Ask("harden");
  manager.Await([&] { return warnings.size() == 1; });
  EXPECT_EQ(manager.Write({}).outcome, Outcome::kDone);
  EXPECT_THAT(manager.Now().identity.warnings,
              ElementsAre(HasSubstr("does not lock"), HasSubstr("no master arbitration")));
}

TEST(Sonic, ConfirmsNothingAndGrantsNothingUntilTheAsicHasLetGo) {
  const StandIn target("sonic");
  Manager manager(target.address());
  manager.AwaitWhole();
  manager.Write({Grant().vlans, Grant().access_vlans, {}});

  target.Ask("freeze");
  manager.driver->Apply({.access_vlans = {{"swp1", std::nullopt}, {"swp2", kTrain}}});
  manager.AwaitTables({Grant().vlans, {{"swp1", kSeveralVlans}}, {}});
  LetTimePass();
  EXPECT_TRUE(manager.results.empty());
  EXPECT_EQ(target.Ask("configured"), "");
  EXPECT_EQ(target.Ask("forwarding"), "swp1 10;");

  target.Ask("thaw");
  EXPECT_EQ(manager.results.Pop().outcome, Outcome::kDone);
  EXPECT_EQ(target.Ask("forwarding"), "swp2 10;");
}

TEST(Sonic, WaitsOutItsOwnSlowSetBeforeItReadsAgain) {
  const StandIn target("sonic", {"--arbitration"});
  Manager manager(target.address());
  manager.AwaitWhole();
  target.Ask("hold");
  manager.driver->Apply(Grant());
  target.Ask("await_held");
  manager.driver->Reconnect();
  manager.losses.Pop();
  LetTimePass();
  EXPECT_EQ(manager.Now().wholes, 1);

  target.Ask("release");
  manager.AwaitWhole();
  EXPECT_EQ(manager.seen.tables.vlans, Grant().vlans);
  EXPECT_TRUE(manager.results.empty());

  target.Ask("hold");
  manager.driver->Apply(Revocation());
  target.Ask("await_held");
  manager.driver.reset();  // Must not wait for it.
}

// Puts that many ports in one VLAN, which takes one key more.
TableDelta GrantPorts(int count) {
  TableDelta delta = {Grant().vlans};
  for (int n = 1; n <= count; ++n) delta.access_vlans["swp" + std::to_string(n)] = kTrain;
  return delta;
}

TEST(Sonic, ThatIsSlowIsWrittenInPiecesThatShowProgress) {
  const StandIn target("sonic", {"--seconds-per-key", "0.05"});
  Timing timing = kTestTiming;
  timing.piece_time = 90ms;
  Manager manager(target.address(), Term(1), true, timing);
  manager.AwaitWhole();
  EXPECT_EQ(manager.Write(GrantPorts(3)).outcome, Outcome::kDone);
  EXPECT_EQ(target.Ask("largest_set"), "1");
  EXPECT_THAT(manager.Now().progress, ElementsAre(WriteProgress{1, 4}, WriteProgress{2, 4},
                                                  WriteProgress{3, 4}, WriteProgress{4, 4}));
  EXPECT_EQ(target.Ask("forwarding"), "swp1 10;swp2 10;swp3 10;");
}

TEST(Sonic, ThatIsQuickGetsEverLargerPieces) {
  const StandIn target("sonic", {"--ports", "13"});
  Manager manager(target.address(), Term(1), true, kTestTiming);
  manager.AwaitWhole();
  EXPECT_EQ(manager.Write(GrantPorts(13)).outcome, Outcome::kDone);
  EXPECT_THAT(manager.Now().progress,
              ElementsAre(WriteProgress{2, 14}, WriteProgress{6, 14}, WriteProgress{14, 14}));
}

TEST(Sonic, MayTakeAsLongOverASetAsTheManagerWaits) {
  EXPECT_EQ(TimingFor(10min).request_timeout, 10min);
  EXPECT_EQ(TimingFor(20s).request_timeout, Timing().request_timeout);
}

TEST(Sonic, IsNotDoneWithARemovalUntilItHasSavedIt) {
  const StandIn target("sonic");
  Manager manager(target.address());
  manager.AwaitWhole();
  manager.Write(GrantPorts(2));
  const TableDelta removal = {.access_vlans = {{"swp1", std::nullopt}}};
  target.Ask("saving fails");
  EXPECT_EQ(manager.Write(removal).outcome, Outcome::kUnknown);
  EXPECT_EQ(target.Ask("configured"), "swp2 10;");
  const WriteResult again = manager.Write(removal);
  EXPECT_EQ(again.outcome, Outcome::kFailed);
  EXPECT_THAT(again.reason, HasSubstr("cannot save"));
  EXPECT_EQ(target.Ask("saved"), "swp1 10;swp2 10;");

  target.Ask("saving works");
  EXPECT_EQ(manager.Write(removal).outcome, Outcome::kDone);
  EXPECT_EQ(target.Ask("saved"), "swp2 10;");
}

TEST(Sonic, GivesTheHealthOfEachPortsOwnLanes) {
  const StandIn target("sonic");
  const SwitchHealth health = HealthOf(target.address(), {"swp1", "swp2", "swp3", "absent"});
  EXPECT_EQ(health.chassis, (DeviceHealth{{"SW-1", "SW-P"}, 61.5}));
  EXPECT_EQ(health.ports.at("swp1"), (PortHealth{{"MOD-1", "MOD-P"}, 70.5, -2.5, 1, 700, 2, 900}));
  EXPECT_EQ(health.ports.at("swp2"), (PortHealth{{"MOD-1", "MOD-P"}, 70.5, -7.25, 3}));
  EXPECT_EQ(health.ports.at("swp3"), PortHealth());
  EXPECT_EQ(health.ports.at("absent"), PortHealth());
}

TEST(Sonic, ThatTakesNoStaticAddressesStillGetsItsVlans) {
  const StandIn target("sonic", {"--no-appl-db-writes"});
  Manager manager(target.address());
  manager.AwaitWhole();
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kDone);
  EXPECT_EQ(manager.Now().tables, Grant());
  EXPECT_EQ(target.Ask("forwarding"), "swp1 10;");
  EXPECT_THAT(manager.seen.identity.warnings, Contains(HasSubstr("takes no static addresses")));

  EXPECT_EQ(manager.Write(Revocation()).outcome, Outcome::kDone);
  EXPECT_TRUE(manager.Now().tables.empty());
  EXPECT_EQ(target.Ask("forwarding"), "");
}

TEST(Sonic, ThatNeitherTakesAddressesNorFloodsIsNotTakenToForward) {
  const StandIn target("sonic", {"--no-appl-db-writes"});
  target.Ask("harden");
  Manager manager(target.address());
  manager.AwaitWhole();
  EXPECT_NE(manager.Write(Grant()).outcome, Outcome::kDone);
  EXPECT_TRUE(manager.Now().tables.static_macs.empty());
}

TEST(Sonic, TellsOfALinkAtOnceAndPollsTheRest) {
  const StandIn target("sonic");
  Timing seldom = kTestTiming;
  seldom.poll_interval = 1h;
  Manager watching(target.address(), Term(1), false, seldom);
  watching.AwaitWhole();
  target.Ask("carrier swp3 down");
  watching.Await([&] { return !watching.seen.ports["swp3"].carrier; });

  Manager polling(target.address(), Term(1), false);
  polling.AwaitWhole();
  const std::optional<MacAddress>& address = polling.seen.ports["swp2"].address;
  target.Ask("learn swp2 1000 02:00:00:00:00:0a");
  polling.Await([&] { return address == MacAddress(0x02000000000a); });
  target.Ask("learn swp2 1000 02:00:00:00:00:0b");
  polling.Await([&] { return !address; });
  EXPECT_TRUE(polling.seen.tables.empty());
}

TEST(Sonic, IsLostRatherThanEmptyWhenADatabaseFailsOrTalksNonsense) {
  const StandIn target("sonic");
  Manager manager(target.address());
  manager.AwaitWhole();
  target.Ask("drop ASIC_DB");
  EXPECT_THAT(manager.losses.Pop(), HasSubstr("its ASIC_DB has no"));
  target.Ask("put CONFIG_DB VLAN Vlan5000");
  EXPECT_THAT(Manager(target.address()).losses.Pop(), HasSubstr("has the key \"Vlan5000\""));
}

TEST(Sonic, IsNamedByAKeyWhenCapabilitiesDoNotTell) {
  const StandIn target("sonic", {"--hide-model"});
  EXPECT_THAT(Manager(target.address()).losses.Pop(), HasSubstr("no OpenConfig"));
  Manager told(target.address(), Term(1), true, kTestTiming, {.dialect = Access::Dialect::kSonic});
  EXPECT_EQ(told.reports.Pop().identity.value().dialect, "sonic");
}

TEST(Sonic, KnowsAPortByItsAliasUnlessThatIsAmbiguous) {
  const sonic::PortNames names({{"Ethernet0", {{"alias", "etp1"}}},
                                {"Ethernet1", {{"alias", "twin"}}},
                                {"Ethernet2", {{"alias", "twin"}}},
                                {"Ethernet3", {{"alias", "Ethernet0"}}},
                                {"Ethernet4", {}}});
  EXPECT_EQ(names.Shown("Ethernet0"), "etp1");
  EXPECT_EQ(names.Native("etp1"), "Ethernet0");
  for (const char* port : {"Ethernet1", "Ethernet2", "Ethernet3", "Ethernet4", "PortChannel1"}) {
    EXPECT_EQ(names.Shown(port), port);
    EXPECT_EQ(names.Native(port), port);
  }
}

TEST(Sonic, TakesAPasswordThatMayChangeAndNeverRepeatsIt) {
  const StandIn target("sonic", {"--user-auth", "password"});
  const TestFile file("old secret\n");
  Manager manager(target.address(), Term(1), true, kTestTiming,
                  {.user = "admin", .password_file = file.path()});
  EXPECT_THAT(manager.losses.Pop(), testing::AllOf(HasSubstr("refuses the login"), HasSubstr("***"),
                                                   Not(HasSubstr("secret"))));
  std::ofstream(file.path()) << "right secret\n";
  manager.AwaitWhole();
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kDone);
}

TEST(Sonic, TradesThePasswordForATokenAndRenewsThat) {
  const StandIn target("sonic", {"--user-auth", "jwt"});
  const TestFile wrong("wrong secret");
  Access access = {.user = "admin", .password_file = wrong.path(), .login = Access::Login::kToken};
  EXPECT_THAT(Manager(target.address(), Term(1), true, kTestTiming, access).losses.Pop(),
              testing::AllOf(HasSubstr("refuses the user"), Not(HasSubstr("secret"))));

  const TestFile right("right secret");
  access.password_file = right.path();
  Manager manager(target.address(), Term(1), true, kTestTiming, access);
  manager.AwaitWhole();
  target.Ask("await_second_token");
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kDone);
  EXPECT_TRUE(manager.losses.empty());

  target.Ask("stop");
  target.Ask("start");
  manager.AwaitWhole();
}

}  // namespace
}  // namespace ualink::switches
