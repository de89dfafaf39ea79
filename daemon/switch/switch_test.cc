// SPDX-License-Identifier: Apache-2.0
//
// The target, as a gNMI client sees it.
#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>

#include <fstream>
#include <random>
#include <set>

#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/wire.h"
#include "gnmi/gnmi.grpc.pb.h"
#include "tests/support/switch_fixture.h"

namespace ualink::switchd {
namespace {

using grpc::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;
using Mode = gnmi::SubscriptionList;

constexpr uint64_t kMillisecond = 1'000'000;

std::string Instance() { return "/network-instances/network-instance[name=DEFAULT]"; }
std::string Interface(int port) { return fmt::format("/interfaces/interface[name=swp{}]", port); }
std::string Access(int port) { return Interface(port) + "/ethernet/switched-vlan/config"; }
std::string Vlan(int vlan) { return fmt::format("{}/vlans/vlan[vlan-id={}]", Instance(), vlan); }
std::string Entry(std::string_view mac, int vlan) {
  return fmt::format("{}/fdb/mac-table/entries/entry[mac-address={}][vlan={}]", Instance(), mac,
                     vlan);
}
MacKey Key(int host, int vlan) {
  return {VlanId(vlan), PortAddress(PlaneId(0), AcceleratorId(host))};
}
std::string Entry(int host, int vlan) { return Entry(oc::FormatMac(Key(host, vlan).mac), vlan); }
std::string OnPort(int port) {
  return fmt::format(
      R"({{"interface": {{"interface-ref": {{"config": {{"interface": "swp{}"}}}}}}}})", port);
}

void Encode(std::string_view path, gnmi::Path& out) {
  oc::EncodePath(oc::ParsePath(path).value(), out);
}

struct Request {
  Request& Delete(std::string_view path) {
    Encode(path, *message.add_delete_());
    return *this;
  }
  Request& Replace(std::string_view path, const std::string& json) {
    return Fill(*message.add_replace(), path, json);
  }
  Request& Update(std::string_view path, const std::string& json) {
    return Fill(*message.add_update(), path, json);
  }
  // Puts the port in the VLAN, with the MAC of the same number.
  Request& Join(int port, int vlan) {
    return Update(Vlan(vlan), "{}")
        .Replace(Access(port), fmt::format(R"({{"access-vlan": {}}})", vlan))
        .Replace(Entry(port, vlan), OnPort(port));
  }
  Request& As(uint64_t high, uint64_t low) {
    auto& id = *message.add_extension()->mutable_master_arbitration()->mutable_election_id();
    id.set_high(high);
    id.set_low(low);
    return *this;
  }
  Request& Fill(gnmi::Update& update, std::string_view path, const std::string& json) {
    Encode(path, *update.mutable_path());
    update.mutable_val()->set_json_ietf_val(json);
    return *this;
  }

  gnmi::SetRequest message;
};

void AddLines(const gnmi::Notification& notification, Lines& lines) {
  const auto text = [](const gnmi::Path& path) {
    return oc::FormatPath(*oc::DecodePath({}, path));
  };
  for (const gnmi::Path& path : notification.delete_()) lines.push_back(text(path) + " deleted");
  for (const gnmi::Update& update : notification.update()) {
    const gnmi::TypedValue& value = update.val();
    lines.push_back(text(update.path()) + " " +
                    (value.has_json_ietf_val() ? value.json_ietf_val() : value.ShortDebugString()));
  }
}

gnmi::SubscriptionList List(Mode::Mode mode, const Lines& paths,
                            gnmi::SubscriptionMode each = gnmi::ON_CHANGE) {
  gnmi::SubscriptionList list;
  list.set_mode(mode);
  list.set_encoding(gnmi::JSON_IETF);
  for (const std::string& path : paths) {
    gnmi::Subscription& subscription = *list.add_subscription();
    Encode(path, *subscription.mutable_path());
    subscription.set_mode(each);
  }
  return list;
}

class Subscriber {
 public:
  Subscriber(gnmi::gNMI::Stub& stub, const gnmi::SubscriptionList& list) {
    context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
    stream_ = stub.Subscribe(&context_);
    gnmi::SubscribeRequest request;
    *request.mutable_subscribe() = list;
    stream_->Write(request);
  }
  ~Subscriber() { context_.TryCancel(); }

  Lines UntilSync() {
    Lines lines;
    gnmi::SubscribeResponse response;
    while (stream_->Read(&response) && !response.sync_response())
      AddLines(response.update(), lines);
    EXPECT_TRUE(response.sync_response());
    return lines;
  }
  Lines Next() {
    Lines lines;
    gnmi::SubscribeResponse response;
    EXPECT_TRUE(stream_->Read(&response));
    AddLines(response.update(), lines);
    return lines;
  }
  Lines Poll() {
    gnmi::SubscribeRequest request;
    request.mutable_poll();
    stream_->Write(request);
    return UntilSync();
  }
  grpc::Status Finish() {
    for (gnmi::SubscribeResponse response; stream_->Read(&response);) {
    }
    return stream_->Finish();
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<gnmi::SubscribeRequest, gnmi::SubscribeResponse>>
      stream_;
};

class SwitchTest : public testing::Test {
 protected:
  std::unique_ptr<gnmi::gNMI::Stub> Connect() const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // Keeps the window small, so that a client that stops reading soon stops the server's writes.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    return gnmi::gNMI::NewStub(grpc::CreateCustomChannel(
        target_.address(), grpc::InsecureChannelCredentials(), arguments));
  }

  grpc::Status Try(const Request& request) {
    grpc::ClientContext context;
    return stub_->Set(&context, request.message, &set_response_);
  }
  void Set(const Request& request) { EXPECT_EQ(Try(request).error_message(), ""); }

  grpc::Status TryGet(const gnmi::GetRequest& request) {
    grpc::ClientContext context;
    return stub_->Get(&context, request, &get_response_);
  }
  static gnmi::GetRequest GetOf(std::string_view path) {
    gnmi::GetRequest request;
    request.set_encoding(gnmi::JSON_IETF);
    Encode(path, *request.add_path());
    return request;
  }
  Lines Get(const gnmi::GetRequest& request) {
    EXPECT_EQ(TryGet(request).error_message(), "");
    Lines lines;
    for (const auto& notification : get_response_.notification()) AddLines(notification, lines);
    return lines;
  }
  std::string Json(std::string_view path, gnmi::GetRequest::DataType type = {}) {
    gnmi::GetRequest request = GetOf(path);
    request.set_type(type);
    if (!TryGet(request).ok()) return "absent";
    return get_response_.notification(0).update(0).val().json_ietf_val();
  }
  std::string Configuration() { return Json("/", gnmi::GetRequest::CONFIG); }

  void Restart() {
    target_.StopAgent();
    target_.StartAgent();
    stub_ = Connect();
  }

  TestSwitch target_;
  FakeBridge& bridge_ = target_.bridge;
  std::unique_ptr<gnmi::gNMI::Stub> stub_ = Connect();
  gnmi::SetResponse set_response_;
  gnmi::GetResponse get_response_;
};

TEST_F(SwitchTest, StatesItsCapabilities) {
  grpc::ClientContext context;
  gnmi::CapabilityResponse response;
  ASSERT_TRUE(stub_->Capabilities(&context, {}, &response).ok());
  EXPECT_EQ(response.gnmi_version(), "0.10.0");
  EXPECT_THAT(response.supported_encodings(),
              ElementsAre(gnmi::JSON, gnmi::JSON_IETF, gnmi::PROTO));
  EXPECT_THAT(response.DebugString(), HasSubstr("openconfig-vlan"));
}

TEST_F(SwitchTest, GetsInEachEncodingWithPrefixAndWildcards) {
  gnmi::GetRequest request = GetOf("interface[name=*]/state/mtu");
  Encode("/interfaces", *request.mutable_prefix());
  request.mutable_prefix()->set_target("that one");
  request.set_encoding(gnmi::PROTO);
  EXPECT_THAT(Get(request),
              testing::AllOf(testing::SizeIs(4),
                             testing::Contains(Interface(3) + "/state/mtu uint_val: 9014")));
  EXPECT_EQ(get_response_.notification(0).prefix().target(), "that one");

  request = GetOf("/ualink/state/tray");
  request.set_encoding(gnmi::JSON);
  EXPECT_THAT(Get(request), ElementsAre("/ualink/state/tray json_val: \"1\""));
  EXPECT_EQ(Json(Interface(1) + "/state/counters/in-pkts"), "\"1\"");
}

TEST_F(SwitchTest, GetsOnlyTheTypeAndModelsAskedFor) {
  EXPECT_EQ(Json(Interface(1) + "/*/mtu", gnmi::GetRequest::OPERATIONAL), "absent");
  EXPECT_EQ(Json(Interface(1) + "/state/oper-status", gnmi::GetRequest::OPERATIONAL), "\"UP\"");
  EXPECT_EQ(Json(Interface(1) + "/config", gnmi::GetRequest::STATE), "absent");
  EXPECT_THAT(Configuration(), testing::AllOf(HasSubstr("mtu"), testing::Not(HasSubstr("state"))));

  gnmi::GetRequest request = GetOf("/");
  request.add_use_models()->set_name("ualink-switch");
  EXPECT_THAT(Get(request), ElementsAre(R"(/ {"ualink-switch:ualink":{"state":{"domain":"rack7",)"
                                        R"("profile":"ualoe","tray":1,"slot":0,)"
                                        R"("election-id-high":"0","election-id-low":"0",)"
                                        R"("engine-slots":64}}})"));
}

TEST_F(SwitchTest, RefusesBadGets) {
  EXPECT_EQ(TryGet(GetOf(Interface(9))).error_code(), StatusCode::NOT_FOUND);
  EXPECT_EQ(TryGet(GetOf("/bgp")).error_code(), StatusCode::UNIMPLEMENTED);
  const auto code_after = [&](const std::function<void(gnmi::GetRequest&)>& edit) {
    gnmi::GetRequest request = GetOf("/");
    edit(request);
    return TryGet(request).error_code();
  };
  EXPECT_EQ(code_after([](auto& get) { get.set_encoding(gnmi::ASCII); }),
            StatusCode::UNIMPLEMENTED);
  EXPECT_EQ(code_after([](auto& get) { get.mutable_prefix()->set_origin("cli"); }),
            StatusCode::UNIMPLEMENTED);
  EXPECT_EQ(code_after([](auto& get) { get.mutable_path(0)->add_element("system"); }),
            StatusCode::INVALID_ARGUMENT);
  EXPECT_EQ(code_after([](auto& get) {
              while (get.path_size() < 5000) get.add_path();
            }),
            StatusCode::RESOURCE_EXHAUSTED);
}

TEST_F(SwitchTest, SetsDeletesFirstThenReplacesThenUpdates) {
  Request request;
  request.Update(Vlan(10) + "/config/name", "\"last\"")
      .Replace(Vlan(10), R"({"config": {"name": "second"}})")
      .Replace(Access(1), R"({"access-vlan": 10})")
      .Replace(Entry("02:55:00:00:00:0A", 10), OnPort(1))
      .Delete("/");
  gnmi::Update& scalar = *request.message.add_update();
  Encode(Interface(1) + "/config/mtu", *scalar.mutable_path());
  scalar.mutable_val()->set_uint_val(1514);
  Set(request);

  EXPECT_EQ(Json(Vlan(10) + "/state/name"), "\"last\"");
  const BridgeTables tables = bridge_.tables();
  EXPECT_THAT(tables.ports.at("swp1").vlans, ElementsAre(Membership{VlanId(10)}));
  EXPECT_EQ(tables.ports.at("swp1").mtu, 1500);
  EXPECT_THAT(tables.macs, ElementsAre(std::pair(Key(10, 10), "swp1")));
  ASSERT_EQ(set_response_.response_size(), 6);
  EXPECT_EQ(set_response_.response(0).op(), gnmi::UpdateResult::DELETE);
}

TEST_F(SwitchTest, ItsOwnConfigurationIsANoOpAndRestoresIt) {
  Set(Request().Join(1, 10).Join(2, 20).Update(Interface(3) + "/config/enabled", "false"));
  const std::string saved = Configuration();
  const BridgeTables tables = bridge_.tables();
  const int writes = bridge_.writes();
  Set(Request().Replace("/", saved).Delete(Vlan(99)).Delete(Entry(9, 99)).Delete(Access(9)));
  EXPECT_EQ(bridge_.writes(), writes);

  Set(Request().Delete("/"));
  EXPECT_THAT(bridge_.tables().macs, IsEmpty());
  EXPECT_TRUE(bridge_.tables().ports.at("swp3").enabled);
  Set(Request().Replace("/", saved));
  EXPECT_EQ(bridge_.tables(), tables);
}

TEST_F(SwitchTest, RefusesABadSetBeforeAnyWrite) {
  Set(Request().Join(1, 10));
  target_.EditByHand([](BridgeTables& tables) { tables.ports["swp4"].secured = false; });
  const std::string before = Configuration();
  const int writes = bridge_.writes();
  const auto expect_refusal = [&](StatusCode code, const char* reason, Request request) {
    const grpc::Status status = Try(request.Join(2, 30));
    EXPECT_EQ(status.error_code(), code) << reason;
    EXPECT_THAT(status.error_message(), HasSubstr(reason));
  };
  const auto update = [](std::string_view path, const std::string& json) {
    return Request().Update(path, json);
  };

  using enum StatusCode;
  expect_refusal(NOT_FOUND, "port \"swp9\" does not exist", Request().Join(9, 10));
  expect_refusal(NOT_FOUND, "not supported", update("/bgp", "{}"));
  expect_refusal(INVALID_ARGUMENT, "1 to 4094", update(Vlan(4095), "{}"));
  expect_refusal(INVALID_ARGUMENT, "1 to 4094", update(Access(3), R"({"access-vlan": 0})"));
  expect_refusal(INVALID_ARGUMENT, "equal the key", update(Vlan(11), R"({"vlan-id": 12})"));
  expect_refusal(INVALID_ARGUMENT, "printable", update(Vlan(11) + "/config/name", R"("a\nb")"));
  expect_refusal(INVALID_ARGUMENT, "unicast", update(Entry("ff:ff:ff:ff:ff:ff", 10), OnPort(1)));
  expect_refusal(INVALID_ARGUMENT, "unicast", update(Entry("nonsense", 10), OnPort(1)));
  expect_refusal(INVALID_ARGUMENT, "has no port", update(Entry(5, 10), "{}"));
  expect_refusal(INVALID_ARGUMENT, "least MTU", update(Interface(1) + "/config/mtu", "13"));
  expect_refusal(INVALID_ARGUMENT, "read-only", update(Interface(1), R"({"state": {"mtu": 99}})"));
  expect_refusal(INVALID_ARGUMENT, "read-only", Request().Delete("/lldp/state"));
  expect_refusal(UNIMPLEMENTED, "cannot be changed",
                 update(Instance() + "/fdb/config/mac-learning", "true"));
  expect_refusal(UNIMPLEMENTED, "only access", update(Access(3), R"({"interface-mode": "TRUNK"})"));
  expect_refusal(UNIMPLEMENTED, "only network instance",
                 update("/network-instances/network-instance[name=red]", "{}"));
  expect_refusal(FAILED_PRECONDITION, "VLAN 11 does not exist",
                 update(Access(3), R"({"access-vlan": 11})"));
  expect_refusal(FAILED_PRECONDITION, "is not in VLAN 10", update(Entry(3, 10), OnPort(3)));
  expect_refusal(FAILED_PRECONDITION, "still has port swp1", Request().Delete(Vlan(10)));
  expect_refusal(FAILED_PRECONDITION, "still has MAC", Request().Join(1, 20));
  expect_refusal(FAILED_PRECONDITION, "could not be locked", Request().Join(4, 10));
  expect_refusal(INVALID_ARGUMENT, "at most 2 times", Request().Delete("/.../*/.../*/.../mtu"));
  Request huge;
  for (int n = 0; n < 65536; ++n) huge.Delete("/interfaces");
  expect_refusal(RESOURCE_EXHAUSTED, "at most 65536 operations", huge);
  Request with_union;
  with_union.message.add_union_replace();
  expect_refusal(UNIMPLEMENTED, "union_replace", with_union);
  Request with_extension;
  with_extension.message.add_extension();
  expect_refusal(UNIMPLEMENTED, "extension", with_extension);

  EXPECT_EQ(bridge_.writes(), writes);
  EXPECT_EQ(Configuration(), before);
  EXPECT_EQ(Json(Interface(4) + "/state/oper-status"), "\"DOWN\"");
  Set(Request().Join(2, 30));
}

TEST_F(SwitchTest, HoldsALimitedNumberOfMacs) {
  Set(Request().Join(1, 10));
  target_.EditByHand([](BridgeTables& tables) {
    for (int host = 1; tables.macs.size() < kMaxStaticMacs; ++host)
      tables.macs[Key(host, 10)] = "swp1";
  });
  Request request = Request().Update(Entry(0, 10), OnPort(1));
  EXPECT_EQ(Try(request).error_code(), StatusCode::RESOURCE_EXHAUSTED);
  Set(request.Delete(Entry(1, 10)));
}

// The pairs of ports that can exchange frames.
std::set<std::pair<std::string, std::string>> Paths(const BridgeTables& tables) {
  const auto live = [&](const MacKey& key, const std::string& port) {
    return std::ranges::count(tables.ports.at(port).vlans, key.vlan, &Membership::vlan) != 0;
  };
  std::set<std::pair<std::string, std::string>> paths;
  for (const auto& [from_key, from] : tables.macs) {
    for (const auto& [to_key, to] : tables.macs) {
      if (from_key.vlan == to_key.vlan && live(from_key, from) && live(to_key, to)) {
        paths.emplace(from, to);
      }
    }
  }
  return paths;
}

TEST_F(SwitchTest, NeverMixesOldAndNewAccessAndUndoesAFailureAtAnyWrite) {
  std::mt19937 random(2);
  int failures = 0;
  for (int round = 0; round < 25; ++round) {
    SCOPED_TRACE(round);
    Request request = Request().Delete("/");
    for (int port = 1; port <= 4; ++port) {
      if (const int vlan = static_cast<int>(random() % 4); vlan != 0) request.Join(port, vlan);
    }
    request.Update(Interface(1) + "/config",
                   random() % 2 == 0 ? R"({"mtu": 1514, "enabled": false})" : R"({"mtu": 9014})");
    const BridgeTables before = bridge_.tables();
    const std::string configuration = Configuration();
    std::vector<BridgeTables> seen;
    for (int failing = 0;; ++failing, ++failures) {
      bridge_.SetHook([&, write = 0](const BridgeTables& tables) mutable {
        seen.push_back(tables);
        return write++ == failing ? absl::AbortedError("no memory") : absl::OkStatus();
      });
      const grpc::Status status = Try(request);
      if (status.ok()) break;
      ASSERT_EQ(status.error_code(), StatusCode::ABORTED) << status.error_message();
      ASSERT_EQ(bridge_.tables(), before);
      ASSERT_EQ(Configuration(), configuration);
    }
    for (const BridgeTables& tables : seen) {
      ASSERT_TRUE(std::ranges::includes(Paths(before), Paths(tables)) ||
                  std::ranges::includes(Paths(bridge_.tables()), Paths(tables)));
    }
  }
  EXPECT_GT(failures, 100);
}

TEST_F(SwitchTest, AdmitsAFailedUndoAndShowsWhatRemains) {
  bridge_.SetHook([write = 0](const BridgeTables&) mutable {
    return write++ == 0 ? absl::OkStatus() : absl::AbortedError("no memory");
  });
  EXPECT_EQ(Try(Request().Join(1, 10)).error_code(), StatusCode::INTERNAL);
  EXPECT_EQ(Json(Access(1) + "/access-vlan"), "10");
}

TEST_F(SwitchTest, RemovingOneOrphanKeepsAnotherThatIsWanted) {
  target_.EditByHand(
      [](BridgeTables& tables) { tables.macs = {{Key(1, 10), "swp1"}, {Key(8, 10), "swp1"}}; });
  Set(Request().Delete(Entry(8, 10)).Join(1, 10));
  EXPECT_THAT(bridge_.tables().macs, ElementsAre(std::pair(Key(1, 10), "swp1")));
}

TEST_F(SwitchTest, ArbitratesAcrossARestart) {
  Set(Request().As(2, 5).Join(1, 10).Update(Vlan(11) + "/config/name", "\"idle\""));
  const std::string before = Configuration();
  const int writes = bridge_.writes();
  Restart();
  EXPECT_EQ(Configuration(), before);
  EXPECT_EQ(Try(Request().As(2, 4).Join(2, 10)).error_code(), StatusCode::PERMISSION_DENIED);
  EXPECT_EQ(Try(Request().As(1, 9).Join(2, 10)).error_code(), StatusCode::PERMISSION_DENIED);
  Request with_role = Request().As(1, 0).Join(2, 10);
  with_role.message.mutable_extension(0)->mutable_master_arbitration()->mutable_role()->set_id("x");
  EXPECT_EQ(Try(with_role).error_code(), StatusCode::UNIMPLEMENTED);
  EXPECT_EQ(bridge_.writes(), writes);

  Set(Request().As(2, 5).Join(2, 10));
  Set(Request().Join(3, 10));
  Set(Request().As(3, 0));
  EXPECT_EQ(Try(Request().As(2, 5)).error_code(), StatusCode::PERMISSION_DENIED);
  EXPECT_EQ(Json("/ualink/state/election-id-high"), "\"3\"");
}

TEST_F(SwitchTest, GrantsNothingIfItsFileCannotBeWritten) {
  const std::string path = target_.directory() + "/state.json";
  std::filesystem::remove(path);
  std::filesystem::create_directory(path);
  EXPECT_THAT(Try(Request().Join(1, 10)).error_message(), HasSubstr("cannot write"));
  EXPECT_EQ(bridge_.writes(), 0);
}

TEST_F(SwitchTest, RefusesAFileThatItCannotRead) {
  EXPECT_TRUE(absl::IsFailedPrecondition(StateFile::Open(target_.directory()).status()));
  target_.StopAgent();
  const auto opens = [&](int format, std::string_view names) {
    std::ofstream(target_.directory() + "/state.json") << fmt::format(
        R"({{"format": {}, "election_id": {{"high": 1, "low": 1}}, "vlan_names": {}}})", format,
        names);
    return StateFile::Open(target_.directory()).ok();
  };
  EXPECT_TRUE(opens(1, R"({"10": "train"})"));
  EXPECT_FALSE(opens(2, "{}"));
  EXPECT_FALSE(opens(1, R"({"0": "train"})"));
  EXPECT_FALSE(opens(1, R"({"10": 1})"));
  EXPECT_FALSE(opens(1, "{"));
}

TEST_F(SwitchTest, AnswersOnceAndPoll) {
  Subscriber once(*stub_, List(Mode::ONCE, {"/system/state/hostname", Vlan(10)}));
  EXPECT_THAT(once.UntilSync(), ElementsAre("/system/state/hostname \"tray1-sw0\""));
  EXPECT_TRUE(once.Finish().ok());

  const std::string path = Access(1) + "/access-vlan";
  Subscriber poller(*stub_, List(Mode::POLL, {path}));
  EXPECT_THAT(poller.UntilSync(), IsEmpty());
  Set(Request().Join(1, 10));
  EXPECT_THAT(poller.Poll(), ElementsAre(path + " 10"));
}

TEST_F(SwitchTest, StreamsEachChangeOnceAndOnlyWhatWasAskedFor) {
  const std::string status = Interface(2) + "/state/oper-status";
  gnmi::SubscriptionList list =
      List(Mode::STREAM, {status, status, "/interfaces/interface/ethernet/*/config/access-vlan"});
  list.set_updates_only(true);
  Subscriber subscriber(*stub_, list);
  EXPECT_THAT(subscriber.UntilSync(), IsEmpty());

  target_.EditByHand([](BridgeTables& tables) { tables.ports["swp1"].carrier = false; });
  target_.EditByHand([](BridgeTables& tables) { tables.ports["swp2"].carrier = false; });
  target_.EditByHand([](BridgeTables& tables) { tables.ports["swp2"].carrier = true; });
  Set(Request().Join(3, 10).Join(4, 10));
  target_.EditByHand([](BridgeTables& tables) { tables.ports.erase("swp2"); });
  EXPECT_THAT(subscriber.Next(), ElementsAre(status + " \"DOWN\""));
  EXPECT_THAT(subscriber.Next(), ElementsAre(status + " \"UP\""));
  EXPECT_THAT(subscriber.Next(),
              ElementsAre(Access(3) + "/access-vlan 10", Access(4) + "/access-vlan 10"));
  EXPECT_THAT(subscriber.Next(), ElementsAre(status + " deleted"));
  EXPECT_NE(Json(Interface(1) + "/state/last-change"), "absent");
  EXPECT_EQ(Json(Interface(3) + "/state/last-change"), "absent");
}

TEST_F(SwitchTest, SamplesWithAndWithoutRepeats) {
  gnmi::SubscriptionList list =
      List(Mode::STREAM, {"/interfaces/interface/state/counters/in-pkts"}, gnmi::SAMPLE);
  {
    Subscriber all(*stub_, list);
    EXPECT_EQ(all.UntilSync().size(), 4);
    EXPECT_EQ(all.Next().size(), 4);
  }
  list.mutable_subscription(0)->set_suppress_redundant(true);
  Subscriber to_send(*stub_, list);
  EXPECT_EQ(to_send.UntilSync().size(), 4);
  EXPECT_THAT(to_send.Next(), ElementsAre(HasSubstr("swp1")));
  target_.EditByHand([](BridgeTables& tables) { tables.ports.erase("swp4"); });
  Lines sample;
  while ((sample = to_send.Next()).size() == 1) {
  }
  EXPECT_THAT(sample, testing::Contains(Interface(4) + "/state/counters/in-pkts deleted"));
}

TEST_F(SwitchTest, SendsHeartbeatsAndPicksAModeForEachLeaf) {
  gnmi::SubscriptionList list = List(Mode::STREAM, {"/ualink/state/slot"});
  list.mutable_subscription(0)->set_heartbeat_interval(100 * kMillisecond);
  Subscriber heartbeat(*stub_, list);
  EXPECT_THAT(heartbeat.UntilSync(), ElementsAre("/ualink/state/slot 0"));
  EXPECT_THAT(heartbeat.Next(), ElementsAre("/ualink/state/slot 0"));

  list = List(Mode::STREAM, {Interface(1) + "/state"}, gnmi::TARGET_DEFINED);
  list.mutable_subscription(0)->set_sample_interval(100 * kMillisecond);
  Subscriber mixed(*stub_, list);
  EXPECT_THAT(mixed.UntilSync(), testing::Contains(HasSubstr("oper-status")));
  EXPECT_THAT(mixed.Next(), testing::Each(HasSubstr("/counters/")));
}

TEST_F(SwitchTest, RefusesBadSubscriptions) {
  const auto code = [&](const gnmi::SubscriptionList& list) {
    return Subscriber(*stub_, list).Finish().error_code();
  };
  EXPECT_EQ(code(List(Mode::STREAM, {})), StatusCode::INVALID_ARGUMENT);
  EXPECT_EQ(code(List(Mode::STREAM, {"/bgp"})), StatusCode::UNIMPLEMENTED);
  EXPECT_EQ(code(List(Mode::STREAM, {"/.../counters"})), StatusCode::INVALID_ARGUMENT);
  gnmi::SubscriptionList hasty = List(Mode::STREAM, {"/"}, gnmi::SAMPLE);
  hasty.mutable_subscription(0)->set_sample_interval(1);
  EXPECT_EQ(code(hasty), StatusCode::INVALID_ARGUMENT);
}

TEST_F(SwitchTest, LimitsSubscribersAndStillTakesSets) {
  const gnmi::SubscriptionList list = List(Mode::STREAM, {"/system"});
  std::list<Subscriber> subscribers;
  while (subscribers.size() < kMaxSubscribers) subscribers.emplace_back(*stub_, list).UntilSync();
  EXPECT_EQ(Subscriber(*stub_, list).Finish().error_code(), StatusCode::RESOURCE_EXHAUSTED);
  Set(Request().Join(1, 10));
}

TEST_F(SwitchTest, DropsASubscriberThatStopsReadingAndDelaysNobody) {
  const auto own_connection = Connect();
  Subscriber slow(*own_connection, List(Mode::STREAM, {Instance()}));
  slow.UntilSync();
  Subscriber quick(*stub_, List(Mode::STREAM, {Entry(0, 10) + "/state/vlan"}));
  quick.UntilSync();

  constexpr int kMacs = 2000;
  for (size_t round = 0; round < 2 * ChangeFeed::kMaxBacklog / kMacs / 3; ++round) {
    target_.EditByHand([&](BridgeTables& tables) {
      tables.macs.clear();
      for (int host = 0; round % 2 == 0 && host < kMacs; ++host)
        tables.macs[Key(host, 10)] = "swp1";
    });
    ASSERT_EQ(quick.Next().size(), 1);
  }
  Set(Request().Join(2, 20));
  EXPECT_EQ(slow.Finish().error_code(), StatusCode::RESOURCE_EXHAUSTED);
}

}  // namespace
}  // namespace ualink::switchd
