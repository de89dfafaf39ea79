// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/openconfig/driver.h"

#include <gmock/gmock.h>
#include <grpcpp/server_builder.h>
#include <netinet/in.h>

#include <deque>
#include <future>
#include <random>
#include <thread>

#include "daemon/common/text.h"
#include "daemon/gnmi/packed_path.h"
#include "daemon/gnmi/wire.h"
#include "daemon/manager/openconfig/mirror.h"
#include "daemon/switch/testing.h"
#include "gnmi/gnmi.grpc.pb.h"
#include "gnmi/gnmi_packed.pb.h"

namespace ualink::openconfig {
namespace {

using namespace std::chrono_literals;
using switchd::BridgeTables;
using switchd::TestSwitch;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Outcome = WriteResult::Outcome;

constexpr VlanId kTrain{10};
constexpr MacKey kMac{kTrain, PortAddress(PlaneId(3), AcceleratorId(171))};
constexpr Timing kPatient = {.answer_within = 2min, .first_retry = 10ms, .longest_retry = 50ms};

TableDelta Grant() { return {{{kTrain, "train"}}, {{"swp1", kTrain}}, {{kMac, "swp1"}}}; }
TableDelta Revocation() {
  return {{{kTrain, std::nullopt}}, {{"swp1", std::nullopt}}, {{kMac, std::nullopt}}};
}

template <typename T>
class Queue {
 public:
  void Push(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    ready_.notify_all();
  }
  T Pop() {
    std::unique_lock lock(mutex_);
    if (!ready_.wait_for(lock, 1min, [this] { return !items_.empty(); })) {
      throw std::runtime_error("nothing came");
    }
    T item = std::move(items_.front());
    items_.pop_front();
    return item;
  }
  bool empty() {
    const std::lock_guard lock(mutex_);
    return items_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<T> items_;
};

struct Manager final : SwitchListener {
  explicit Manager(const std::string& address, Term term = Term(1), bool claim = true,
                   const Timing& timing = kPatient)
      : driver(Dial(address, term, claim, *this, timing)) {}

  void OnReport(SwitchReport report) override { reports.Push(std::move(report)); }
  void OnWriteResult(WriteResult result) override { results.Push(std::move(result)); }
  void OnLost(std::string reason) override { losses.Push(std::move(reason)); }

  WriteResult Write(TableDelta delta) {
    driver->Apply(std::move(delta));
    return results.Pop();
  }

  Queue<SwitchReport> reports;
  Queue<WriteResult> results;
  Queue<std::string> losses;
  std::unique_ptr<SwitchDriver> driver;
};

uint64_t ElectedTerm(TestSwitch& target) {
  const oc::Location leaf = {oc::LeavesOf(oc::Field::kElectionIdHigh).back(), {}};
  return std::get<uint64_t>(target.agent().Read({&leaf, 1})->values.at(0).at(0).value.value());
}

TEST(Driver, ReportsTheWholeSwitchThenOnlyChanges) {
  TestSwitch target(1024);
  target.agent().SetLldp({"aa:bb", {{"swp2", {"cc:dd", "a0p0", "node\xff\n"}}}});
  Manager manager(target.address());

  const SwitchReport whole = manager.reports.Pop();
  EXPECT_TRUE(whole.whole);
  EXPECT_FALSE(whole.superseded);
  const SwitchIdentity identity = whole.identity.value();
  EXPECT_EQ(std::tie(identity.name, identity.domain, identity.profile, identity.chassis_id),
            std::tuple("tray1-sw0", "rack7", "ualoe", "aa:bb"));
  EXPECT_EQ(identity.position, (SwitchPosition{1, 0}));
  EXPECT_TRUE(identity.versions.contains("software"));
  EXPECT_NE(identity.boot_time_ns, 0);
  EXPECT_TRUE(whole.tables.empty());
  EXPECT_EQ(whole.ports.size(), 1024);
  PortReport port = {.name = "swp2",
                     .carrier = true,
                     .mtu = 9000,
                     .neighbor = Neighbor{"cc:dd", "a0p0", "node\\xff\\x0a"}};
  EXPECT_THAT(whole.ports, testing::Contains(port));

  target.EditByHand([](BridgeTables& tables) { tables.ports["swp2"].carrier = false; });
  port.carrier = false;
  const SwitchReport change = manager.reports.Pop();
  EXPECT_FALSE(change.whole || change.identity);
  EXPECT_THAT(change.ports, ElementsAre(port));

  target.agent().SetLldp({"aa:bb", {}});
  port.neighbor.reset();
  EXPECT_THAT(manager.reports.Pop().ports, ElementsAre(port));
  target.EditByHand([](BridgeTables& tables) { tables.ports.erase("swp3"); });
  EXPECT_THAT(manager.reports.Pop().ports, ElementsAre(PortReport{.name = "swp3"}));
}

TEST(Driver, AWriteComesBackAsAReport) {
  TestSwitch target;
  Manager manager(target.address());
  manager.reports.Pop();
  for (const TableDelta& delta : {Grant(), Revocation()}) {
    EXPECT_EQ(manager.Write(delta).outcome, Outcome::kDone);
    EXPECT_EQ(manager.reports.Pop().tables, delta);
    EXPECT_EQ(target.bridge.tables().macs.contains(kMac), delta == Grant());
  }
}

TEST(Driver, TellsARefusalFromAnUnknownOutcome) {
  TestSwitch target;
  Manager manager(target.address());
  manager.reports.Pop();
  const WriteResult refused = manager.Write({.access_vlans = {{"swp1", kTrain}}});
  EXPECT_EQ(refused.outcome, Outcome::kFailed);
  EXPECT_THAT(refused.reason, HasSubstr("VLAN 10 does not exist"));

  target.bridge.SetHook([write = 0](const BridgeTables&) mutable {
    return write++ == 0 ? absl::OkStatus() : absl::AbortedError("no memory");
  });
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kUnknown);
}

TEST(Driver, ShowsAndCorrectsAPortWithAnExtraVlan) {
  TestSwitch target;
  Manager manager(target.address());
  manager.reports.Pop();
  manager.Write(Grant());
  manager.reports.Pop();
  const BridgeTables wanted = target.bridge.tables();

  target.EditByHand([](BridgeTables& tables) {
    tables.ports["swp1"].vlans.push_back({VlanId(20), false, false});
  });
  EXPECT_EQ(manager.reports.Pop().tables,
            (TableDelta{{{VlanId(20), ""}}, {{"swp1", kNotAnAccessPort}}, {}}));
  const TableDelta repair = {{{VlanId(20), std::nullopt}}, {{"swp1", kTrain}}, {}};
  EXPECT_EQ(manager.Write(repair).outcome, Outcome::kDone);
  EXPECT_EQ(manager.reports.Pop().tables, repair);
  EXPECT_EQ(target.bridge.tables(), wanted);
}

TEST(Driver, ReconnectsClaimsAgainAndDropsWhatCameMeanwhile) {
  TestSwitch target;
  Manager manager(target.address(), Term(4));
  manager.reports.Pop();
  manager.Write(Grant());
  manager.reports.Pop();
  const int writes = target.bridge.writes();

  target.StopAgent();
  manager.losses.Pop();
  manager.driver->Apply(Revocation());
  manager.losses.Pop();
  std::filesystem::remove(target.directory() + "/state.json");
  target.StartAgent();

  const SwitchReport report = manager.reports.Pop();
  EXPECT_TRUE(report.whole);
  EXPECT_EQ(report.tables.static_macs, Grant().static_macs);
  EXPECT_EQ(ElectedTerm(target), 4);
  EXPECT_EQ(manager.Write({}).outcome, Outcome::kDone);
  EXPECT_EQ(target.bridge.writes(), writes);
}

TEST(Driver, ClaimsOnlyASwitchThatItHasWrittenTo) {
  TestSwitch target;
  Manager manager(target.address(), Term(4), /*claim=*/false);
  manager.reports.Pop();
  EXPECT_EQ(ElectedTerm(target), 0);
  manager.Write({});
  EXPECT_EQ(ElectedTerm(target), 4);

  ASSERT_TRUE(target.agent().Set(switchd::ElectionId{5, 0}, {}).ok());
  manager.driver->Reconnect();
  manager.losses.Pop();
  EXPECT_TRUE(manager.reports.Pop().superseded);
}

TEST(Driver, LearnsThatALaterTermHasTakenOver) {
  TestSwitch target;
  Manager old(target.address(), Term(1));
  old.reports.Pop();
  Manager successor(target.address(), Term(2));
  successor.reports.Pop();

  EXPECT_EQ(old.Write(Grant()).outcome, Outcome::kFailed);
  EXPECT_TRUE(old.reports.Pop().superseded);
  EXPECT_EQ(target.bridge.writes(), 0);
  EXPECT_EQ(successor.Write(Grant()).outcome, Outcome::kDone);
}

TEST(Driver, TellsTheTermOnlyInWholeReports) {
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

TEST(Driver, ASwitchDialledAgainInOneTermIsStillOurs) {
  TestSwitch target;
  {
    Manager first(target.address());
    first.reports.Pop();
    first.driver->Reconnect();
    first.reports.Pop();
  }
  EXPECT_FALSE(Manager(target.address()).reports.Pop().superseded);
}

TEST(Driver, WaitsForASlowSwitchButNeverMakesItsCallerWait) {
  TestSwitch target;
  Timing timing = kPatient;
  timing.probe_after = 1ms;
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
  std::this_thread::sleep_for(100 * timing.probe_after);
  EXPECT_TRUE(manager.losses.empty());
  manager.driver.reset();
  EXPECT_TRUE(manager.results.empty());
  release.set_value();
  target.StopAgent();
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

TEST(Driver, NoticesASwitchThatLosesPower) {
  TestSwitch target;
  Cable cable(target.port());
  Manager manager(cable.address(), Term(1), true, {.probe_after = 100ms, .answer_within = 3s});
  manager.reports.Pop();
  cable.Cut();
  manager.driver->Apply(Grant());
  EXPECT_EQ(manager.losses.Pop(), "no answer for 3.1 s");
  EXPECT_TRUE(manager.results.empty());
}

TEST(Driver, SaysWhyAnAddressIsOfNoUse) {
  EXPECT_THAT(Manager("no port").losses.Pop(), HasSubstr("no port"));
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

gnmi::Notification Says(std::string_view prefix, std::string_view path, const std::string& json) {
  gnmi::Notification notification;
  oc::EncodePath(oc::ParsePath(prefix).value(), *notification.mutable_prefix());
  gnmi::Update& update = *notification.add_update();
  oc::EncodePath(oc::ParsePath(path).value(), *update.mutable_path());
  update.mutable_val()->set_json_ietf_val(json);
  return notification;
}

std::vector<gnmi::Notification> ForeignState() {
  return {Says("/openconfig-system:system", "state/hostname",
               R"({"openconfig-system:hostname": "x1"})"),
          Says("", "/platform/fans", "3"), Says("/interfaces", "interface[name=Ethernet1/1]", R"({
            "state": {"oper-status": "UP", "mtu": 1514, "vendor:shine": [null]},
            "openconfig-if-ethernet:ethernet": {"openconfig-vlan:switched-vlan": {
              "config": {"access-vlan": 99}, "state": {"access-vlan": 10}}}})"),
          Says("/lldp/interfaces/interface[name=Ethernet1/1]", "neighbors", R"({"neighbor": [
            {"id": "7", "state": {"chassis-id": "cc", "port-id": "a0p0"}}]})"),
          Says("", "/network-instances", R"({"network-instance": [
            {"name": "other", "vlans": {"vlan": [{"vlan-id": 5, "state": {"vlan-id": 5}}]}},
            {"name": "global", "state": {"type": "openconfig-network-instance-types:DEFAULT_INSTANCE"},
             "vlans": {"vlan": [{"vlan-id": 10, "state": {"name": "train"}}]},
             "fdb": {"mac-table": {"entries": {"entry": [
               {"mac-address": "02:55:00:03:00:AB", "vlan": 10,
                "interface": {"interface-ref": {"config": {"interface": "Ethernet1/1"}}}},
               {"mac-address": "02:00:00:00:00:01", "vlan": 10,
                "interface": {"interface-ref": {"state": {"interface": "learned"}}}}]}}}}]})")};
}

TEST(ForeignSwitch, IsReadFromJsonSubtreesUnderPrefixes) {
  ForeignSwitch target(gnmi::JSON_IETF, ForeignState());
  Manager manager(target.address());
  const SwitchReport report = manager.reports.Pop();
  EXPECT_EQ(report.identity, SwitchIdentity{.name = "x1"});
  EXPECT_EQ(report.term, std::nullopt);
  EXPECT_THAT(report.ports, ElementsAre(PortReport{.name = "Ethernet1/1",
                                                   .carrier = true,
                                                   .mtu = 1500,
                                                   .neighbor = Neighbor{"cc", "a0p0"}}));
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
  EXPECT_EQ(manager.Write(Grant()).outcome, Outcome::kDone);
  const gnmi::SetRequest set = target.sets.Pop();
  EXPECT_THAT(set.ShortDebugString(),
              testing::AllOf(HasSubstr("val { uint_val: 10 }"), testing::Not(HasSubstr("json"))));
  EXPECT_EQ(oc::FormatPath(*oc::DecodePath({}, set.update(0).path())),
            "/network-instances/network-instance[name=global]/fdb/config/mac-learning");
}

TEST(ForeignSwitch, IsDroppedIfItTalksNonsenseOrNeverFinishes) {
  ForeignSwitch garbled(gnmi::JSON_IETF, {Says("", "/system/state/boot-time", "true")});
  EXPECT_THAT(Manager(garbled.address()).losses.Pop(), HasSubstr("boot-time: the value must be"));

  ForeignSwitch endless(gnmi::JSON_IETF, ForeignState(), /*syncs=*/false);
  Manager manager(endless.address(), Term(1), false, {.probe_after = 20ms, .work_within = 200ms});
  EXPECT_THAT(manager.losses.Pop(), HasSubstr("never finished"));
  EXPECT_TRUE(manager.reports.empty());
}

std::vector<oc::Location> Parsed(const std::string& bytes) {
  gnmi::Path path;
  if (!path.ParseFromString(bytes)) return {};
  const absl::StatusOr<oc::Path> decoded = oc::DecodePath({}, path);
  return decoded.ok() ? oc::Match(*decoded) : std::vector<oc::Location>();
}

TEST(PackedPath, AgreesWithProtobufOnEveryLeafAndOnDamagedBytes) {
  const oc::Location root = {&oc::Root(), {}};
  std::mt19937 random(3);
  int damaged_yet_read = 0;
  for (oc::Location leaf : oc::LeavesUnder(root)) {
    const oc::Keys short_keys =
        oc::Keys{"swp1", "02:55:00:00:00:0a", "7"}.Resized(leaf.node->key_count);
    const std::string long_key(oc::kMaxKeyBytes, 'k');
    std::string bytes;
    leaf.keys = oc::Keys{long_key, long_key, ""}.Resized(leaf.node->key_count);
    oc::PackPath(leaf, bytes);
    ASSERT_THAT(Parsed(bytes), ElementsAre(leaf));

    leaf.keys = short_keys;
    gnmi::Path message;
    oc::EncodePath(leaf, message);
    ASSERT_EQ(oc::UnpackPath(root, message.SerializeAsString()), leaf);
    for (int round = 0; round < 200; ++round) {
      oc::PackPath(leaf, bytes);
      bytes[random() % bytes.size()] = static_cast<char>(random() % 128);
      if (round % 4 == 0) bytes.resize(random() % bytes.size());
      const std::optional<oc::Location> unpacked = oc::UnpackPath(root, bytes);
      if (!unpacked) continue;
      ++damaged_yet_read;
      ASSERT_THAT(Parsed(bytes), ElementsAre(*unpacked));
    }
  }
  EXPECT_GT(damaged_yet_read, 500);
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

  absl::Status Apply(const gnmi::Notification& notification) {
    oc::packed::Notification packed;
    EXPECT_TRUE(packed.ParseFromString(notification.SerializeAsString()));
    return mirror_.Apply(packed);
  }

  Mirror mirror_;
};

TEST_F(MirrorTest, ADeleteOrAnAtomicUpdateTakesAWholeSubtree) {
  gnmi::Notification atomic = Says("/interfaces/interface[name=Ethernet1/1]/state", "mtu", "114");
  atomic.set_atomic(true);
  const PortReport port = After(atomic).ports.at(0);
  EXPECT_EQ(std::pair(port.carrier, port.mtu), std::pair(false, 100U));

  gnmi::Notification removal;
  oc::EncodePath(*oc::ParsePath("/network-instances"), *removal.add_delete_());
  EXPECT_EQ(After(removal).tables,
            (TableDelta{{{kTrain, std::nullopt}}, {}, {{kMac, std::nullopt}}}));
}

TEST_F(MirrorTest, BelievesNeitherOfTwoNeighbours) {
  const auto second = Says("/lldp/interfaces/interface[name=Ethernet1/1]/neighbors/neighbor[id=8]",
                           "state", R"({"chassis-id": "dd", "port-id": "a1p0"})");
  EXPECT_EQ(After(second).ports.at(0).neighbor, std::nullopt);
}

TEST_F(MirrorTest, IgnoresRepeatsAndOtherOrigins) {
  gnmi::Notification foreign = Says("", "/interfaces/interface[name=x]/state/mtu", "1514");
  foreign.mutable_prefix()->set_origin("native");
  EXPECT_THAT(After(foreign).ports, IsEmpty());
  EXPECT_THAT(After(ForeignState()[2]).ports, IsEmpty());
}

TEST_F(MirrorTest, RefusesIllFormedKeysAndEndlessState) {
  const auto vlan = Says("/network-instances/network-instance[name=global]",
                         "vlans/vlan[vlan-id=4096]/state/name", "\"x\"");
  ASSERT_TRUE(Apply(vlan).ok());
  EXPECT_FALSE(mirror_.TakeChanges().ok());

  std::string ports = "[";
  for (size_t n = 0; n < kMaxValues; ++n) {
    ports += fmt::format(R"({{"name": "{}", "state": {{"mtu": 1}}}},)", n);
  }
  ports.back() = ']';
  EXPECT_TRUE(absl::IsResourceExhausted(Apply(Says("", "/interfaces/interface", ports))));
}

}  // namespace
}  // namespace ualink::openconfig
