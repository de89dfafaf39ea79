// SPDX-License-Identifier: Apache-2.0
//
// What only this dialect does. The rest is in contract_test.cc and makers_test.cc.
#include <grpcpp/server_builder.h>

#include <future>
#include <thread>

#include "common/base/text.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/openconfig/mirror.h"
#include "gnmi/gnmi.grpc.pb.h"
#include "tests/support/switch_driver_fixture.h"
#include "tests/support/switch_fixture.h"

namespace ualink::switches {
namespace {

using openconfig::kMaxValues;
using openconfig::Mirror;
using switchd::BridgeTables;
using switchd::TestSwitch;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Ualswitchd, ReportsItsPositionAndNoWarnings) {
  TestSwitch target(1024);
  target.agent().SetLldp({"aa:bb", {{"swp2", {LldpNeighbor{"cc:dd", "a0p0", "node\xff\n"}}}}});
  Manager manager(target.address());
  manager.AwaitWhole();
  const SwitchIdentity& identity = manager.seen.identity;
  EXPECT_EQ(std::tie(identity.domain, identity.profile), std::tuple("rack7", "ualoe"));
  EXPECT_EQ(identity.position, (SwitchPosition{1, 0}));
  EXPECT_NE(identity.boot_time_ns, 0);
  EXPECT_THAT(identity.warnings, IsEmpty());
  EXPECT_EQ(manager.seen.ports.size(), 1024);
  EXPECT_THAT(manager.seen.ports["swp2"].neighbors,
              ElementsAre(Neighbor{"cc:dd", "a0p0", "node\\xff\\x0a"}));

  target.agent().SetLldp({"aa:bb", {}});
  EXPECT_THAT(manager.reports.Pop().ports.at(0).neighbors, IsEmpty());
  target.EditByHand([](BridgeTables& tables) { tables.ports.erase("swp3"); });
  EXPECT_THAT(manager.reports.Pop().ports, ElementsAre(PortReport{.name = "swp3"}));
}

TEST(Ualswitchd, KeepsAGrantOfItsEngineThroughARestartAndEndsItWithTheVlan) {
  const VlanId vlan(10);
  Queue<switchd::Grants> grants;
  TestSwitch target;
  target.StopAgent();
  target.on_grants = [&](const switchd::Grants& now) { grants.Push(now); };
  target.StartAgent();
  Manager manager(target.address());
  manager.AwaitWhole();
  EXPECT_EQ(manager.seen.identity.engine_slots, 64);
  EXPECT_THAT(manager.Write({.reduce_slots = {{vlan, 8}}}).reason, HasSubstr("has no name"));

  const TableDelta granted = {.vlans = {{vlan, "job"}}, .reduce_slots = {{vlan, 8}}};
  manager.Write(granted);
  manager.AwaitTables(granted);
  EXPECT_EQ(grants.Pop(), (switchd::Grants{{vlan, {"job", 8}}}));
  target.StopAgent();
  target.StartAgent();
  manager.AwaitWhole();
  EXPECT_EQ(manager.seen.tables, granted);
  EXPECT_EQ(grants.Pop(), (switchd::Grants{{vlan, {"job", 8}}}));

  manager.Write({.vlans = {{vlan, std::nullopt}}});
  manager.AwaitTables({});
  EXPECT_THAT(grants.Pop(), IsEmpty());
}

TEST(Ualswitchd, ShowsEveryNeighbourUnderAnIdThatItKeeps) {
  const LldpNeighbor node{"cc", "a0p0"};
  const LldpNeighbor stray{"dd", "x"};
  TestSwitch target;
  target.agent().SetLldp({"aa:bb", {{"swp2", {node}}}});
  Manager manager(target.address());
  manager.AwaitWhole();
  target.agent().SetLldp({"aa:bb", {{"swp2", {stray, node}}}});
  EXPECT_THAT(manager.reports.Pop().ports.at(0).neighbors,
              ElementsAre(Neighbor{"cc", "a0p0"}, Neighbor{"dd", "x"}));
  target.agent().SetLldp({"aa:bb", {{"swp2", {stray}}}});
  EXPECT_THAT(manager.reports.Pop().ports.at(0).neighbors, ElementsAre(Neighbor{"dd", "x"}));
}

TEST(Ualswitchd, ThatOnlyObservesIsReadAndSaysWhyItRefuses) {
  TestSwitch target;
  target.StopAgent();
  target.bridge.observed = true;
  target.StartAgent();
  Manager manager(target.address());
  manager.AwaitWhole();
  EXPECT_THAT(manager.seen.identity.warnings, ElementsAre(HasSubstr("only observes")));
  const WriteResult refused = manager.Write(Grant());
  EXPECT_EQ(refused.outcome, Outcome::kFailed);
  EXPECT_THAT(refused.reason, HasSubstr("without --observe-only"));
  EXPECT_EQ(target.bridge.writes(), 0);
}

TEST(Ualswitchd, TellsTheTermOnlyInWholeReports) {
  TestSwitch target;
  ASSERT_TRUE(target.agent().Set(switchd::ElectionId{7, 3}, {}).ok());
  Manager manager(target.address(), Term(1), /*claim=*/false);
  EXPECT_EQ(manager.reports.Pop().term, Term(7));

  ASSERT_TRUE(target.agent().Set(switchd::ElectionId{8, 0}, {}).ok());
  target.EditByHand([](BridgeTables& tables) { tables.ports["swp2"].carrier = false; });
  const SwitchReport next = manager.reports.Pop();
  EXPECT_FALSE(next.identity || next.term);
  EXPECT_EQ(next.ports.size(), 1);
  manager.driver->Reconnect();
  EXPECT_EQ(manager.reports.Pop().term, Term(8));

  EXPECT_EQ(Manager(target.address(), Term(9)).reports.Pop().term, Term(8)) << "not its own claim";
  EXPECT_EQ(Manager(target.address(), Term(2)).reports.Pop().term, Term(9));
}

TEST(Ualswitchd, WaitsForASlowSwitchButNeverMakesItsCallerWait) {
  TestSwitch target;
  Timing timing = kTestTiming;
  timing.probe_interval = 1ms;
  Manager manager(target.address(), Term(1), true, timing);
  manager.reports.Pop();

  Queue<int> entered;
  std::promise<void> release;
  target.bridge.SetHook([&, released = release.get_future().share()](const BridgeTables&) {
    entered.Push(0);
    released.wait();
    return absl::OkStatus();
  });
  manager.driver->Apply(Grant());
  entered.Pop();
  std::this_thread::sleep_for(100 * timing.probe_interval);
  EXPECT_TRUE(manager.losses.empty());
  manager.driver.reset();
  EXPECT_TRUE(manager.results.empty());
  release.set_value();
  target.StopAgent();
}

// Another maker's target, which says what the test tells it to.
class ForeignSwitch final : public gnmi::gNMI::Service {
 public:
  ForeignSwitch(gnmi::Encoding encoding, std::vector<gnmi::Notification> state, bool syncs = true)
      : encoding_(encoding), state_(std::move(state)), syncs_(syncs) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
    server_ = builder.RegisterService(this).BuildAndStart();
  }
  ~ForeignSwitch() override { server_->Shutdown(std::chrono::system_clock::now()); }

  std::string address() const { return fmt::format("127.0.0.1:{}", port_); }

  grpc::Status Capabilities(grpc::ServerContext* /*context*/,
                            const gnmi::CapabilityRequest* /*request*/,
                            gnmi::CapabilityResponse* response) override {
    response->add_supported_encodings(encoding_);
    return grpc::Status::OK;
  }
  grpc::Status Set(grpc::ServerContext* /*context*/, const gnmi::SetRequest* request,
                   gnmi::SetResponse* /*response*/) override {
    if (!request->extension().empty()) return {grpc::StatusCode::UNIMPLEMENTED, "no extensions"};
    sets.Push(*request);
    return grpc::Status::OK;
  }
  grpc::Status Subscribe(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<gnmi::SubscribeResponse, gnmi::SubscribeRequest>* stream) override {
    gnmi::SubscribeRequest request;
    stream->Read(&request);
    subscriptions.Push(request.subscribe());
    gnmi::SubscribeResponse response;
    for (const gnmi::Notification& notification : state_) {
      *response.mutable_update() = notification;
      stream->Write(response);
    }
    response.set_sync_response(syncs_);
    stream->Write(response);
    stream->Read(&request);
    return grpc::Status::OK;
  }

  Queue<gnmi::SetRequest> sets;
  Queue<gnmi::SubscriptionList> subscriptions;

 private:
  const gnmi::Encoding encoding_;
  const std::vector<gnmi::Notification> state_;
  const bool syncs_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

gnmi::Notification MakeNotification(std::string_view prefix, std::string_view path,
                                    const std::string& json) {
  gnmi::Notification notification;
  oc::EncodePath(oc::ParsePath(prefix).value(), *notification.mutable_prefix());
  gnmi::Update& update = *notification.add_update();
  oc::EncodePath(oc::ParsePath(path).value(), *update.mutable_path());
  update.mutable_val()->set_json_ietf_val(json);
  return notification;
}

constexpr MacAddress kLearnt{0x020000000001};

std::vector<gnmi::Notification> ForeignState() {
  return {MakeNotification("/openconfig-system:system", "state/hostname",
                           R"({"openconfig-system:hostname": "x1"})"),
          MakeNotification("", "/platform/fans", "3"),
          MakeNotification("/interfaces", "interface[name=Ethernet1/1]", R"({
            "state": {"oper-status": "UP", "mtu": 1514, "vendor:shine": [null]},
            "openconfig-if-ethernet:ethernet": {"openconfig-vlan:switched-vlan": {
              "config": {"access-vlan": 99}, "state": {"access-vlan": 10}}}})"),
          MakeNotification("/lldp/interfaces/interface[name=Ethernet1/1]", "neighbors",
                           R"({"neighbor": [
            {"id": "7", "state": {"chassis-id": "cc", "port-id": "a0p0"}}]})"),
          MakeNotification("", "/network-instances", R"({"network-instance": [
            {"name": "other", "vlans": {"vlan": [{"vlan-id": 5, "state": {"vlan-id": 5}}]}},
            {"name": "global", "state": {"type": "openconfig-network-instance-types:DEFAULT_INSTANCE"},
             "vlans": {"vlan": [{"vlan-id": 10, "state": {"name": "train"}}]},
             "fdb": {"mac-table": {"entries": {"entry": [
               {"mac-address": "02:55:00:03:00:AB", "vlan": 10,
                "interface": {"interface-ref": {"config": {"interface": "Ethernet1/1"}}}},
               {"mac-address": "02:00:00:00:00:01", "vlan": 10, "state": {"entry-type": "DYNAMIC"},
                "interface": {"interface-ref": {"state": {"interface": "Ethernet1/1"}}}}]}}}}]})")};
}

TEST(ForeignSwitch, IsReadFromJsonSubtreesUnderPrefixes) {
  ForeignSwitch target(gnmi::JSON_IETF, ForeignState());
  Manager manager(target.address());
  const SwitchReport report = manager.reports.Pop();
  EXPECT_EQ(report.identity.value().name, "x1");
  EXPECT_THAT(report.identity->warnings,
              ElementsAre(HasSubstr("unlocked ports"), "learns addresses",
                          HasSubstr("no master arbitration")));
  EXPECT_EQ(report.term, std::nullopt);
  EXPECT_THAT(report.ports, ElementsAre(PortReport{.name = "Ethernet1/1",
                                                   .carrier = true,
                                                   .mtu = 1500,
                                                   .neighbors = {Neighbor{"cc", "a0p0"}},
                                                   .address = kLearnt}));
  EXPECT_EQ(report.tables,
            (TableDelta{{{kTrain, "train"}}, {{"Ethernet1/1", kTrain}}, {{kMac, "Ethernet1/1"}}}));
  const gnmi::SubscriptionList list = target.subscriptions.Pop();
  EXPECT_EQ(list.encoding(), gnmi::JSON_IETF);
  EXPECT_THAT(list.DebugString(), testing::Not(HasSubstr("ualink")));
}

TEST(ForeignSwitch, IsWrittenInItsOwnEncodingAndInstance) {
  ForeignSwitch target(gnmi::PROTO, ForeignState());
  Manager manager(target.address());
  manager.reports.Pop();
  const TableDelta grant = {Grant().vlans, {{"Ethernet1/1", kTrain}}, {{kMac, "Ethernet1/1"}}};
  manager.driver->Apply(grant);
  const gnmi::SetRequest set = target.sets.Pop();
  EXPECT_THAT(set.ShortDebugString(),
              testing::AllOf(HasSubstr("val { uint_val: 10 }"), testing::Not(HasSubstr("json"))));
  EXPECT_EQ(oc::FormatPath(*oc::DecodePath({}, set.replace(0).path())),
            "/network-instances/network-instance[name=global]/vlans/vlan[vlan-id=10]/vlan-id");
}

TEST(ForeignSwitch, GivesItsHealthInSubtreesAndOldKindsOfNumber) {
  gnmi::Notification decimal = MakeNotification("/components/component[name=c]",
                                                "transceiver/state/output-power/instant", "");
  gnmi::Decimal64& power = *decimal.mutable_update(0)->mutable_val()->mutable_decimal_val();
  power.set_digits(-125);
  power.set_precision(2);
  ForeignSwitch target(gnmi::JSON_IETF,
                       {MakeNotification("", "/interfaces/interface[name=p]/state/transceiver",
                                         R"({"x:transceiver": "c"})"),
                        MakeNotification("", "/openconfig-platform:components", R"({"component": [
        {"name": "c", "state": {"serial-no": "S", "temperature": {"instant": "nan"}},
         "x:transceiver": {"physical-channels": {"channel": [
           {"index": 0, "state": {"input-power": {"instant": "-3.5"}}},
           {"index": 1, "state": {"input-power": {"instant": -4.5}}}]}}}, [[[7]]], null]})"),
                        MakeNotification("", "/components", "{not JSON"), decimal});
  EXPECT_EQ(HealthOf(target.address(), {"p"}).ports.at("p"),
            (PortHealth{.module = {"S"}, .rx_power_dbm = -4.5, .tx_power_dbm = -1.25}));
}

TEST(ForeignSwitch, IsDroppedIfItTalksNonsenseOrNeverFinishes) {
  ForeignSwitch garbled(gnmi::JSON_IETF, {MakeNotification("", "/system/state/boot-time", "true")});
  EXPECT_THAT(Manager(garbled.address()).losses.Pop(), HasSubstr("boot-time: the value must be"));

  ForeignSwitch not_utf8(gnmi::JSON_IETF, {MakeNotification("", "/system/\xff", "1")});
  EXPECT_THAT(Manager(not_utf8.address()).losses.Pop(), HasSubstr("a message is ill-formed"));

  ForeignSwitch endless(gnmi::JSON_IETF, ForeignState(), /*syncs=*/false);
  Manager manager(endless.address(), Term(1), false,
                  {.probe_interval = 20ms, .request_timeout = 200ms});
  EXPECT_THAT(manager.losses.Pop(), HasSubstr("never finished"));
  EXPECT_TRUE(manager.reports.empty());
}

class MirrorTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& notification : ForeignState()) ASSERT_TRUE(Apply(notification).ok());
    ASSERT_TRUE(mirror_.TakeWhole().ok());
  }
  SwitchReport After(const gnmi::Notification& notification) {
    EXPECT_TRUE(Apply(notification).ok());
    return mirror_.TakeChanges().value().value_or(SwitchReport{});
  }

  absl::Status Apply(const gnmi::Notification& notification) { return mirror_.Apply(notification); }

  Mirror mirror_;
};

TEST_F(MirrorTest, ADeleteOrAnAtomicUpdateTakesAWholeSubtree) {
  gnmi::Notification atomic =
      MakeNotification("/interfaces/interface[name=Ethernet1/1]/state", "mtu", "114");
  atomic.set_atomic(true);
  const PortReport port = After(atomic).ports.at(0);
  EXPECT_EQ(std::pair(port.carrier, port.mtu), std::pair(false, 100U));

  gnmi::Notification removal;
  oc::EncodePath(*oc::ParsePath("/network-instances"), *removal.add_delete_());
  EXPECT_EQ(After(removal).tables,
            (TableDelta{{{kTrain, std::nullopt}}, {}, {{kMac, std::nullopt}}}));
}

TEST_F(MirrorTest, ReportsEveryNeighbourOfAPort) {
  const auto second =
      MakeNotification("/lldp/interfaces/interface[name=Ethernet1/1]/neighbors/neighbor[id=8]",
                       "state", R"({"chassis-id": "dd", "port-id": "a1p0"})");
  EXPECT_THAT(After(second).ports.at(0).neighbors,
              ElementsAre(Neighbor{"cc", "a0p0"}, Neighbor{"dd", "a1p0"}));
}

TEST_F(MirrorTest, GivesAPortsLearntAddressOnlyWhileThereIsOne) {
  const std::string fdb = "/network-instances/network-instance[name=global]/fdb";
  const std::string entry = "mac-table/entries/entry[mac-address=02:00:00:00:00:02][vlan=10]";
  const SwitchReport second =
      After(MakeNotification(fdb, entry, R"({"state": {"entry-type": "DYNAMIC"},
      "interface": {"interface-ref": {"state": {"interface": "Ethernet1/1"}}}})"));
  EXPECT_EQ(second.ports.at(0).address, std::nullopt);
  EXPECT_TRUE(second.tables.empty());

  gnmi::Notification aged;
  oc::EncodePath(*oc::ParsePath(fdb + "/" + entry), *aged.add_delete_());
  EXPECT_EQ(After(aged).ports.at(0).address, kLearnt);
  EXPECT_THAT(After(MakeNotification(fdb, "state/mac-learning", "false")).identity.value().warnings,
              testing::Not(testing::Contains("learns addresses")));
}

TEST_F(MirrorTest, TakesConfigOnlyForAFieldThatHadNoState) {
  const std::string port = "/interfaces/interface[name=Ethernet2]/ethernet/switched-vlan";
  EXPECT_EQ(
      After(MakeNotification(port, "config/access-vlan", "10")).tables.access_vlans.at("Ethernet2"),
      std::nullopt);
  EXPECT_EQ(After(MakeNotification(port, "config/interface-mode", "\"TRUNK\""))
                .tables.access_vlans.at("Ethernet2"),
            kSeveralVlans);
}

TEST_F(MirrorTest, GivesATrunksVlansUnlessItHasThemAll) {
  const std::string port = "/interfaces/interface[name=Ethernet2]/ethernet/switched-vlan";
  const auto trunk = [&](const char* json) {
    return After(MakeNotification(port, "state", json)).ports.at(0).trunk_vlans;
  };
  EXPECT_THAT(trunk(R"({"interface-mode": "TRUNK", "native-vlan": 7})"), IsEmpty());
  EXPECT_THAT(trunk(R"({"trunk-vlans": ["20..21"]})"),
              ElementsAre(VlanId(7), VlanId(20), VlanId(21)));
  EXPECT_THAT(trunk(R"({"trunk-vlans": ["1..4094"]})"), IsEmpty());
}

TEST_F(MirrorTest, IgnoresRepeatsAndOtherOrigins) {
  gnmi::Notification foreign =
      MakeNotification("", "/interfaces/interface[name=x]/state/mtu", "1514");
  foreign.mutable_prefix()->set_origin("native");
  EXPECT_THAT(After(foreign).ports, IsEmpty());
  EXPECT_THAT(After(ForeignState()[2]).ports, IsEmpty());
}

TEST_F(MirrorTest, RefusesIllFormedKeysAndEndlessState) {
  const auto vlan = MakeNotification("/network-instances/network-instance[name=global]",
                                     "vlans/vlan[vlan-id=4096]/state/name", "\"x\"");
  ASSERT_TRUE(Apply(vlan).ok());
  EXPECT_FALSE(mirror_.TakeChanges().ok());

  std::string ports = "[";
  for (size_t n = 0; n < kMaxValues; ++n) {
    ports += fmt::format(R"({{"name": "{}", "state": {{"mtu": 1}}}},)", n);
  }
  ports.back() = ']';
  EXPECT_TRUE(
      absl::IsResourceExhausted(Apply(MakeNotification("", "/interfaces/interface", ports))));
}

}  // namespace
}  // namespace ualink::switches
