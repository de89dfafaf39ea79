// SPDX-License-Identifier: Apache-2.0
//
// What switch_driver.h promises, on ualswitchd and on a stand-in for each maker's switch.
#include <netinet/in.h>

#include <thread>

#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/switches/dialects.h"
#include "common/net/switches/survey.h"
#include "tests/support/switch_driver_fixture.h"
#include "tests/support/switch_fixture.h"
#include "tests/support/switch_stand_in.h"
#include "tests/support/test_file.h"

namespace ualink::switches {
namespace {

using switchd::BridgeTables;
using testing::HasSubstr;

constexpr VlanId kServe{20};

// Switch tray1-sw0 with the chassis ID aa:bb, and ports swp1 to swp4 that are up.
class Target {
 public:
  virtual ~Target() = default;

  virtual int port() = 0;
  std::string address() { return fmt::format("127.0.0.1:{}", port()); }
  // The tables outlive the server, and the election ID does not.
  virtual void Stop() = 0;
  virtual void Start() = 0;

  virtual void Unplug(const std::string& port) = 0;
  // The neighbour is port a0p0 of node0, with the chassis ID cc:dd.
  virtual void Hear(const std::string& port) = 0;
  virtual void AddTaggedVlan(const std::string& port, VlanId vlan) = 0;
  // The next Set that does two things does only the first.
  virtual void FailHalfWay() = 0;

  // From its forwarding plane: "PORT VLAN" for each membership, then "PORT MAC" for each address.
  virtual std::string Forwarding() = 0;
  virtual bool HasSeenASet() = 0;

  virtual const char* dialect() const { return "openconfig"; }
  virtual bool takes_addresses() const { return true; }
};

class Ualswitchd final : public Target {
 public:
  Ualswitchd() { switch_.agent().SetLldp({"aa:bb", {}}); }

  int port() override { return switch_.port(); }
  void Stop() override {
    switch_.StopAgent();
    std::filesystem::remove(switch_.directory() + "/state.json");
  }
  void Start() override { switch_.StartAgent(); }
  void Unplug(const std::string& port) override {
    switch_.EditByHand([&](BridgeTables& tables) { tables.ports[port].carrier = false; });
  }
  void Hear(const std::string& port) override {
    switch_.agent().SetLldp({"aa:bb", {{port, {LldpNeighbor{"cc:dd", "a0p0", "node0"}}}}});
  }
  void AddTaggedVlan(const std::string& port, VlanId vlan) override {
    switch_.EditByHand(
        [&](BridgeTables& tables) { tables.ports[port].vlans.push_back({vlan, false, false}); });
  }
  void FailHalfWay() override {
    // The second write fails, and so does undoing the first.
    switch_.bridge.SetHook([write = 0](const BridgeTables&) mutable {
      ++write;
      return write == 2 || write == 3 ? absl::AbortedError("no memory") : absl::OkStatus();
    });
  }
  std::string Forwarding() override {
    const BridgeTables tables = switch_.bridge.tables();
    std::string text;
    for (const auto& [name, port] : tables.ports) {
      for (const auto& membership : port.vlans)
        text += fmt::format("{} {};", name, membership.vlan);
    }
    for (const auto& [key, name] : tables.macs) {
      text += fmt::format("{} {};", name, oc::FormatMac(key.mac));
    }
    return text;
  }
  // Each of a manager's Sets leaves its election ID.
  bool HasSeenASet() override {
    return std::filesystem::exists(switch_.directory() + "/state.json");
  }

 private:
  switchd::TestSwitch switch_;
};

// The commands that both scripted switches have.
class Scripted : public Target {
 public:
  int port() override { return stand_in().port(); }
  void Stop() override { stand_in().Ask("stop"); }
  void Start() override { stand_in().Ask("start"); }
  void Unplug(const std::string& port) override { stand_in().Ask("carrier " + port + " down"); }
  void Hear(const std::string& port) override {
    stand_in().Ask("hear " + port + " cc:dd a0p0 node0");
  }
  void FailHalfWay() override { stand_in().Ask("fail_half_way"); }
  std::string Forwarding() override { return stand_in().Ask("forwarding"); }
  bool HasSeenASet() override { return stand_in().Ask("sets") != "0"; }

 private:
  virtual const StandIn& stand_in() const = 0;
};

class Sonic final : public Scripted {
 public:
  void AddTaggedVlan(const std::string& port, VlanId vlan) override {
    switch_.Ask(fmt::format("member {} {} tagged", port, vlan));
  }
  const char* dialect() const override { return "sonic"; }

 private:
  const StandIn& stand_in() const override { return switch_; }

  StandIn switch_{"sonic", {"--arbitration"}};
};

// By the name of the test's parameter.
const std::map<std::string, std::vector<std::string>> kMakers = {
    {"eos_refusing", {"eos"}},
    {"eos_ignoring", {"eos", "--ignoring"}},
    {"junos_refusing", {"junos"}},
    {"junos_ignoring", {"junos", "--ignoring", "--streams", "JSON_IETF"}},
    {"only_sampling", {"openconfig", "--only-sample"}}};

class Maker final : public Scripted {
 public:
  explicit Maker(const std::string& name) : name_(name), switch_(ProcessOf(name)) {
    switch_.Ask("reset");
  }

  void AddTaggedVlan(const std::string& port, VlanId vlan) override {
    switch_.Ask(fmt::format("trunk {} {} {}", port, kTrain, vlan));
  }
  bool takes_addresses() const override { return !name_.starts_with("eos"); }

 private:
  // All tests of a maker share it, since it takes longer to start than a test to run.
  static const StandIn& ProcessOf(const std::string& name) {
    static std::map<std::string, StandIn> processes;
    std::vector<std::string> options = kMakers.at(name);
    options.insert(options.end(), {"--arbitration", "--port-name", "swp{}"});
    return processes.try_emplace(name, "openconfig", options).first->second;
  }
  const StandIn& stand_in() const override { return switch_; }

  const std::string name_;
  const StandIn& switch_;
};

class Contract : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Target> MakeTarget() {
    if (GetParam() == "sonic") return std::make_unique<Sonic>();
    if (GetParam() == "ualswitchd") return std::make_unique<Ualswitchd>();
    return std::make_unique<Maker>(GetParam());
  }

  // What Forwarding() lists for kMac on the port.
  std::string AddressAt(const std::string& port) const {
    return target_->takes_addresses() ? port + " 02:55:00:03:00:ab;" : "";
  }
  std::string Granted() const { return "swp1 10;" + AddressAt("swp1"); }

  Manager& Connect(Term term = Term(1), bool claim = true) {
    Manager& manager = managers_.emplace_back(target_->address(), term, claim);
    manager.AwaitWhole();
    return manager;
  }

  static void Write(Manager& manager, const TableDelta& delta, const TableDelta& result) {
    const WriteResult written = manager.Write(delta);
    ASSERT_EQ(written.outcome, Outcome::kDone) << written.reason;
    manager.AwaitTables(result);
  }

  const std::unique_ptr<Target> target_ = MakeTarget();
  std::deque<Manager> managers_;
};

INSTANTIATE_TEST_SUITE_P(Dialects, Contract,
                         testing::Values("ualswitchd", "sonic", "eos_refusing", "eos_ignoring",
                                         "junos_refusing", "junos_ignoring", "only_sampling"),
                         [](const auto& test) { return test.param; });

TEST_P(Contract, ReportsTheWholeSwitchThenOnlyChanges) {
  Manager& manager = Connect();
  const ReportedState& seen = manager.seen;
  EXPECT_EQ(std::tie(seen.identity.name, seen.identity.chassis_id, seen.identity.dialect),
            std::tuple("tray1-sw0", "aa:bb", std::string(target_->dialect())));
  EXPECT_TRUE(seen.identity.versions.contains("software"));
  EXPECT_FALSE(seen.superseded);
  EXPECT_TRUE(seen.tables.empty());
  ASSERT_EQ(seen.ports.size(), 4);
  PortReport port = seen.ports.at("swp2");
  EXPECT_EQ(std::tie(port.carrier, port.mtu), std::tuple(true, 9000U));

  target_->Hear("swp2");
  port.neighbors = {Neighbor{"cc:dd", "a0p0", "node0"}};
  EXPECT_THAT(manager.reports.Pop().ports, testing::ElementsAre(port));
  target_->Unplug("swp2");
  port.carrier = false;
  const SwitchReport change = manager.reports.Pop();
  EXPECT_FALSE(change.whole || change.identity || !change.tables.empty());
  EXPECT_THAT(change.ports, testing::ElementsAre(port));
}

TEST_P(Contract, AWriteThatIsDoneIsInTheForwardingPlaneAndComesBackAsAReport) {
  Manager& manager = Connect();
  Write(manager, Grant(), Grant());
  EXPECT_EQ(target_->Forwarding(), Granted());
  Write(manager, Revocation(), {});
  EXPECT_EQ(target_->Forwarding(), "");
}

TEST_P(Contract, RenamesMovesAndLeavesTheRestAlone) {
  Manager& manager = Connect();
  Write(manager, Grant(), Grant());
  const TableDelta move = {{{kTrain, "again"}, {kServe, "serve"}},
                           {{"swp1", kServe}, {"swp2", kTrain}, {"swp3", kServe}},
                           {{kMac, "swp2"}}};
  Write(manager, move, move);
  EXPECT_EQ(target_->Forwarding(), "swp1 20;swp2 10;swp3 20;" + AddressAt("swp2"));
  Write(manager, {{{kTrain, std::nullopt}}, {{"swp2", std::nullopt}}, {{kMac, std::nullopt}}},
        {{{kServe, "serve"}}, {{"swp1", kServe}, {"swp3", kServe}}, {}});
  EXPECT_EQ(target_->Forwarding(), "swp1 20;swp3 20;");
}

TEST_P(Contract, ARefusalChangesNothing) {
  Manager& manager = Connect();
  const WriteResult refused = manager.Write({.access_vlans = {{"swp1", kTrain}}});
  EXPECT_EQ(refused.outcome, Outcome::kFailed);
  EXPECT_THAT(refused.reason, HasSubstr("10 does not exist"));
  EXPECT_EQ(target_->Forwarding(), "");
  Write(manager, Grant(), Grant());
}

TEST_P(Contract, HalfAWriteIsNeverCalledRefused) {
  Manager& manager = Connect();
  target_->FailHalfWay();
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kUnknown);
  manager.driver->Reconnect();
  manager.AwaitWhole();
  EXPECT_FALSE(manager.seen.tables.empty());
  Write(manager, Grant(), Grant());
}

TEST_P(Contract, ShowsAndCorrectsAPortWithAnExtraVlan) {
  Manager& manager = Connect();
  Write(manager, Grant(), Grant());
  target_->AddTaggedVlan("swp1", kServe);
  manager.AwaitTables(
      {{{kTrain, "train"}, {kServe, ""}}, {{"swp1", kSeveralVlans}}, Grant().static_macs});
  manager.Await([&] { return manager.seen.ports["swp1"].trunk_vlans == std::set{kTrain, kServe}; });
  Write(manager, {{{kServe, std::nullopt}}, {{"swp1", kTrain}}, {}}, Grant());
  EXPECT_EQ(target_->Forwarding(), Granted());
}

TEST_P(Contract, ReconnectsClaimsAgainAndDropsWhatCameMeanwhile) {
  Manager& manager = Connect(Term(4));
  Write(manager, Grant(), Grant());
  target_->Stop();
  manager.losses.Pop();
  manager.driver->Apply(Revocation());
  manager.losses.Pop();
  target_->Start();

  manager.AwaitWhole();
  EXPECT_EQ(manager.seen.tables.access_vlans, Grant().access_vlans);
  EXPECT_EQ(manager.seen.tables.static_macs == Grant().static_macs, target_->takes_addresses());
  EXPECT_TRUE(Connect(Term(3)).seen.superseded);
  EXPECT_EQ(manager.Write({}).outcome, Outcome::kDone);
  EXPECT_EQ(target_->Forwarding(), Granted());
}

TEST_P(Contract, SendsNoSetUntilItIsToldToWrite) {
  Manager& manager = Connect(Term(4), /*claim=*/false);
  manager.driver->Reconnect();
  manager.AwaitWhole();
  EXPECT_FALSE(target_->HasSeenASet());

  EXPECT_EQ(manager.Write({}).outcome, Outcome::kDone);
  EXPECT_TRUE(target_->HasSeenASet());
  Connect(Term(5));
  manager.driver->Reconnect();
  manager.AwaitWhole();
  EXPECT_TRUE(manager.seen.superseded) << "from then on it claims";
}

TEST_P(Contract, LearnsThatALaterTermHasTakenOver) {
  Manager& old = Connect(Term(1));
  Manager& successor = Connect(Term(2));
  EXPECT_EQ(old.Write(Grant()).outcome, Outcome::kFailed);
  old.AwaitWhole();
  EXPECT_TRUE(old.seen.superseded);
  EXPECT_EQ(target_->Forwarding(), "");
  Write(successor, Grant(), Grant());
  EXPECT_THAT(successor.seen.identity.warnings,
              testing::Each(testing::Not(HasSubstr("arbitration"))));
}

TEST_P(Contract, ASwitchDialledAgainInOneTermIsStillOurs) {
  Manager& first = Connect();
  first.driver->Reconnect();
  first.AwaitWhole();
  managers_.clear();
  EXPECT_FALSE(Connect().seen.superseded);
}

TEST_P(Contract, IsSurveyedWithoutASet) {
  const auto connection = Connection::To(*ParseAddress(target_->address()), kTestTiming);
  const Survey survey = SurveySwitch(*connection, {}).value();
  EXPECT_EQ(survey.verdict.answer, Answer::kYes) << survey.verdict.detail;
  EXPECT_EQ(survey.dialect, target_->dialect());
  EXPECT_FALSE(target_->HasSeenASet());
}

TEST_P(Contract, ReadsCountersWithoutASet) {
  const auto connection = Connection::To(*ParseAddress(target_->address()), kTestTiming);
  const auto dialect = NegotiateDialect(*connection, {}).value();
  // Each reading finds one more packet on swp1.
  for (const uint64_t packets : {1, 2}) {
    PortCounters ports = {{"swp1", {}}, {"swp2", {}}, {"absent", {}}};
    ASSERT_EQ(dialect->ReadCounters(ports), absl::OkStatus());
    EXPECT_EQ(ports.at("swp1").at(oc::Field::kInPackets), packets);
    EXPECT_EQ(ports.at("swp2").at(oc::Field::kInPackets), 0);
    EXPECT_THAT(ports.at("absent"), testing::IsEmpty());
    EXPECT_EQ(ports.size(), 3);
  }
  EXPECT_FALSE(target_->HasSeenASet());
}

// Relays one TCP connection until its power is cut; then it says nothing, not even FIN.
class Cable {
 public:
  explicit Cable(int to_port) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address = Loopback(0);
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(listen(listener_.get(), 8), 0);
    getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    relay_ = std::thread([this, to_port] { Relay(to_port); });
  }

  void Cut() {
    cut_.Signal();
    relay_.join();
  }
  std::string address() const { return fmt::format("127.0.0.1:{}", port_); }

 private:
  static sockaddr_in Loopback(int port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }

  void Relay(int to_port) {
    ends_ = {UniqueFd(accept(listener_.get(), nullptr, nullptr)),
             UniqueFd(socket(AF_INET, SOCK_STREAM, 0))};
    const sockaddr_in to = Loopback(to_port);
    ASSERT_EQ(connect(ends_[1].get(), reinterpret_cast<const sockaddr*>(&to), sizeof(to)), 0);
    std::array<pollfd, 3> fds = {
        {{ends_[0].get(), POLLIN, 0}, {ends_[1].get(), POLLIN, 0}, {cut_.fd(), POLLIN, 0}}};
    while (poll(fds.data(), fds.size(), -1) > 0 && fds[2].revents == 0) {
      const size_t from = fds[0].revents != 0 ? 0 : 1;
      std::array<char, 4096> bytes{};
      const ssize_t size = read(fds[from].fd, bytes.data(), bytes.size());
      if (size <= 0 || send(fds[1 - from].fd, bytes.data(), size, MSG_NOSIGNAL) != size) return;
    }
  }

  UniqueFd listener_;
  int port_;
  std::array<UniqueFd, 2> ends_;
  Wakeup cut_;
  std::thread relay_;
};

TEST_P(Contract, NoticesASwitchThatLosesPower) {
  Cable cable(target_->port());
  Manager manager(cable.address(), Term(1), true, {.probe_interval = 100ms, .probe_timeout = 3s});
  manager.reports.Pop();
  cable.Cut();
  manager.driver->Apply(Grant());
  EXPECT_EQ(manager.losses.Pop(), "no answer for 3.1 s");
  EXPECT_EQ(target_->Forwarding(), "");
  while (!manager.results.empty()) EXPECT_EQ(manager.results.Pop().outcome, Outcome::kUnknown);
}

TEST(Driver, SaysWhyAnAddressIsOfNoUse) {
  EXPECT_THAT(Manager("no port").losses.Pop(), HasSubstr("no port"));
}

TEST(Password, IsOneLineHoweverItWasSaved) {
  for (const char* text :
       {"s3 cret", "s3 cret\n", "\xef\xbb\xbfs3 cret\r\n\r\n", "\n s3 cret \n"}) {
    EXPECT_EQ(ReadPassword(TestFile(text).path()).value(), "s3 cret");
  }
  for (const std::string& text :
       {std::string(), std::string("cret\ncret"), std::string("cr\xc3\xa9t"),
        std::string(kMaxPasswordBytes + 1, 'x')}) {
    EXPECT_THAT(ReadPassword(TestFile(text).path()).status().ToString(),
                testing::AllOf(HasSubstr("holds no password"), testing::Not(HasSubstr("cret"))));
  }
}

}  // namespace
}  // namespace ualink::switches
