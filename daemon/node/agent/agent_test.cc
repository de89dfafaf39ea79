// SPDX-License-Identifier: Apache-2.0
// The real agent between a stand-in driver and manager, on a real D-Bus and notification socket.
#include "daemon/node/agent/agent.h"

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>

#include "common/base/supervision.h"
#include "common/net/rpc/server.h"
#include "daemon/node/agent/node_bus.h"
#include "tests/support/test_bus.h"
#include "ualink/election/v1/election.grpc.pb.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
namespace pb = node::v1;

class FakeBackend final : public Backend {
 public:
  FakeBackend() : accelerators(1) {
    accelerators[0].set_guid("0x1");
    for (const char* name : {"eth0", "eth1"}) {
      pb::Port& port = *accelerators[0].add_ports();
      port.set_name(name);
      port.set_carrier(true);
    }
  }

  std::vector<std::string> Capabilities() const override { return {}; }
  std::map<std::string, std::string> Versions() const override {
    const std::lock_guard lock(mutex);
    return {{"driver", "1"}, {"driver-installed", installed}};
  }
  absl::StatusOr<std::vector<pb::Accelerator>> Read() override {
    const std::lock_guard lock(mutex);
    return accelerators;
  }
  absl::Status Configure(const pb::Configure& request) override {
    const std::lock_guard lock(mutex);
    *accelerators.at(0).mutable_config() = request.config();
    return absl::OkStatus();
  }

  mutable std::mutex mutex;
  std::vector<pb::Accelerator> accelerators;
  std::string installed = "1";
};

// Puts the accelerator in the vPod "train", and notes all that it hears.
class FakeManager final : public pb::NodeService::Service {
 public:
  grpc::Status Session(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<pb::ManagerMessage, pb::NodeMessage>* stream) override {
    if (keeps_out) return {grpc::StatusCode::FAILED_PRECONDITION, "slot 0 is taken"};
    for (pb::NodeMessage message; stream->Read(&message);) {
      if (message.has_hello()) Admit(*stream);
      const std::lock_guard lock(mutex_);
      heard_ += message.ShortDebugString() + '\n';
    }
    return grpc::Status::OK;
  }

  bool Heard(std::string_view text) {
    const std::lock_guard lock(mutex_);
    return heard_.find(text) != std::string::npos;
  }

  std::atomic<bool> keeps_out = false;

 private:
  static void Admit(grpc::ServerReaderWriter<pb::ManagerMessage, pb::NodeMessage>& stream) {
    pb::ManagerMessage message;
    message.mutable_welcome()->set_term(3);
    stream.Write(message);
    store::v1::DeviceMetadata note;
    note.set_vpod_name("train");
    pb::AcceleratorConfig& config = *message.mutable_configure()->mutable_config();
    config.set_accelerator_id(7);
    config.set_vpod_id(1);
    config.set_note(note.SerializeAsString());
    stream.Write(message);
  }

  std::mutex mutex_;
  std::string heard_;
};

// Says once that it leads, as soon as it has a term. Then it is as silent as a frozen manager.
class FakeElection final : public election::v1::Election::Service {
 public:
  grpc::Status WatchLead(grpc::ServerContext* context, const election::v1::WatchLeadRequest*,
                         grpc::ServerWriter<election::v1::Lead>* writer) override {
    for (bool told = false; !context->IsCancelled(); std::this_thread::sleep_for(20ms)) {
      if (term == 0 || std::exchange(told, true)) continue;
      election::v1::Lead lead;
      lead.set_leads(true);
      lead.set_elected(true);
      lead.set_term(term);
      writer->Write(lead);
    }
    return grpc::Status::OK;
  }

  std::atomic<uint64_t> term = 0;
};

#define ASSERT_EVENTUALLY(condition) ASSERT_TRUE(Eventually([&] { return condition; }))

class AgentTest : public testing::Test {
 protected:
  AgentTest() {
    setenv("DBUS_SYSTEM_BUS_ADDRESS", TestBus::Address().c_str(), 1);
    parts_.push_back(MakeNodeBus(std::bind_front(&Agent::AnnounceShutdown, &agent_)));
    agent_.OnLldp({.chassis_id = "n"});
  }
  ~AgentTest() override { agent_.Stop(); }

  void StartAgent() {
    loop_ = std::jthread([&] { agent_.Run(backend_, parts_); });
  }
  void StartManager() {
    server_.reset();
    manager_ = std::make_shared<FakeManager>();
    server_ = Server::Start(Listener::Open(address_).value(),
                            {{manager_, pb::NodeService::service_full_name()}})
                  .value();
  }
  void ChangeDevices(const std::function<void()>& change) {
    const std::lock_guard lock(backend_.mutex);
    change();
    agent_.OnDevicesChanged();
  }

  bool Eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
      if (bus_) bus_->Process();
      if (condition()) return true;
    }
    return false;
  }
  static std::string OfNode(const std::string& names) {
    return TestBus::Busctl("get-property org.ualink.Node1 /org/ualink/Node1 org.ualink.Node1 " +
                           names);
  }
  static std::string OfAccelerator(const std::string& names, const std::string& verb = "get") {
    return TestBus::Busctl(verb +
                           "-property org.ualink.Node1 /org/ualink/Node1/accelerator/0 "
                           "org.ualink.Node1.Accelerator " +
                           names);
  }
  bool Signalled(const std::string& signal) { return std::erase(bus_->signals, signal) > 0; }

  const Address address_ = *ParseAddress(fmt::format("unix:/tmp/ualink-agent-test.{}", getpid()));
  std::optional<TestBus> bus_;
  std::shared_ptr<FakeManager> manager_;
  std::unique_ptr<Server> server_;
  FakeBackend backend_;
  Agent agent_{{.name = "node0", .managers = {address_}}};
  AgentParts parts_;
  std::jthread loop_;
};

TEST_F(AgentTest, LeavesASilentLeaderForOneInALaterTerm) {
  struct Candidate {
    explicit Candidate(const Address& address)
        : server(Server::Start(Listener::Open(address).value(),
                               {{manager, pb::NodeService::service_full_name()},
                                {election, election::v1::Election::service_full_name()}})
                     .value()) {}
    std::shared_ptr<FakeManager> manager = std::make_shared<FakeManager>();
    std::shared_ptr<FakeElection> election = std::make_shared<FakeElection>();
    std::unique_ptr<Server> server;
  };
  const Address other = *ParseAddress(address_.text + ".other");
  const Candidate old_leader(address_);
  const Candidate standby(other);
  old_leader.election->term = 3;
  Agent agent({.name = "node0", .managers = {address_, other}});
  agent.OnLldp({.chassis_id = "n"});
  const AgentParts no_parts;
  const std::jthread loop([&](const std::stop_token& stop) {
    const std::stop_callback end(stop, [&] { agent.Stop(); });
    agent.Run(backend_, no_parts);
  });
  ASSERT_EVENTUALLY(old_leader.manager->Heard("hello"));
  EXPECT_FALSE(standby.manager->Heard("hello"));
  standby.election->term = 4;
  ASSERT_EVENTUALLY(standby.manager->Heard("hello"));
}

TEST_F(AgentTest, PublishesItsAcceleratorsReadOnlyAndSignalsChanges) {
  bus_.emplace();
  StartAgent();
  ASSERT_EVENTUALLY(OfNode("Name Connected") == "s \"node0\"\nb false\n");
  EXPECT_EQ(OfAccelerator("Id Health"), "i -1\ns \"unconfigured\"\n");
  StartManager();
  ASSERT_EVENTUALLY(OfAccelerator("Id Vpod Health") == "i 7\ns \"train\"\ns \"healthy\"\n");
  ASSERT_EVENTUALLY(OfNode("Connected") == "b true\n");
  EXPECT_THAT(OfAccelerator("Vpod s other", "set"), HasSubstr("Access denied"));

  server_.reset();
  ASSERT_EVENTUALLY(OfNode("Connected") == "b false\n");
  bus_->Process();
  bus_->signals.clear();
  ChangeDevices([&] { backend_.accelerators[0].mutable_ports(1)->set_carrier(false); });
  ASSERT_EVENTUALLY(Signalled("PropertiesChanged /org/ualink/Node1/accelerator/0"));
  EXPECT_THAT(bus_->signals, Not(Contains("PropertiesChanged /org/ualink/Node1")));
  EXPECT_EQ(OfAccelerator("Health PortsUp PortsDown"), "s \"degraded\"\nu 1\nas 1 \"eth1\"\n");

  ChangeDevices([&] { backend_.accelerators[0].set_index(1); });
  ASSERT_EVENTUALLY(Signalled("InterfacesRemoved /org/ualink/Node1"));
  ASSERT_EVENTUALLY(Signalled("InterfacesAdded /org/ualink/Node1"));
  const std::string objects = TestBus::Busctl(
      "call org.ualink.Node1 /org/ualink/Node1 org.freedesktop.DBus.ObjectManager "
      "GetManagedObjects");
  EXPECT_THAT(objects, HasSubstr("/accelerator/1"));
  EXPECT_THAT(objects, Not(HasSubstr("/accelerator/0")));
}

TEST_F(AgentTest, WorksWithoutABusAndFindsOneThatComesOrRestarts) {
  StartManager();
  StartAgent();
  ASSERT_EVENTUALLY(manager_->Heard("accelerator_id: 7"));
  for (int start = 0; start < 2; ++start) {
    bus_.emplace();
    ASSERT_EVENTUALLY(OfAccelerator("Id") == "i 7\n");
  }
}

TEST_F(AgentTest, AShutdownWaitsUntilTheManagerIsTold) {
  bus_.emplace();
  StartManager();
  StartAgent();
  ASSERT_EVENTUALLY(OfNode("Connected") == "b true\n");
  bus_->PrepareForShutdown(true, "org.ualink.Node1");
  bus_->BecomeLogind();
  ASSERT_EVENTUALLY(bus_->IsLocked());
  EXPECT_FALSE(manager_->Heard("shutting_down")) << "that signal was not logind's";

  bus_->PrepareForShutdown(true);
  ASSERT_EVENTUALLY(!bus_->IsLocked() && manager_->Heard("shutting_down: true"));
  bus_->PrepareForShutdown(false);
  ASSERT_EVENTUALLY(bus_->IsLocked() && manager_->Heard("shutting_down: false"));
}

TEST_F(AgentTest, AShutdownGoesOnWithoutAManagerWhichIsToldIfItComes) {
  bus_.emplace();
  bus_->BecomeLogind();
  StartAgent();
  ASSERT_EVENTUALLY(bus_->IsLocked());
  bus_->PrepareForShutdown(true);
  ASSERT_EVENTUALLY(!bus_->IsLocked());
  StartManager();
  ASSERT_EVENTUALLY(manager_->Heard("shutting_down: true"));
}

TEST_F(AgentTest, ANewlyInstalledDriverIsReportedUnasked) {
  StartManager();
  StartAgent();
  ASSERT_EVENTUALLY(manager_->Heard(R"("driver-installed" value: "1")"));
  ChangeDevices([&] { backend_.installed = "2"; });
  ASSERT_EVENTUALLY(manager_->Heard(R"("driver-installed" value: "2")"));
}

TEST_F(AgentTest, ItsStatusSaysWhyItIsKeptOut) {
  StartManager();
  manager_->keeps_out = true;
  StartAgent();
  const std::string counts = "1 accelerators, 2 of 2 ports up; ";
  ASSERT_EVENTUALLY(agent_.StatusLine() ==
                    counts + "kept out by the manager at " + address_.text + ": slot 0 is taken");
  manager_->keeps_out = false;
  ASSERT_EVENTUALLY(agent_.StatusLine() ==
                    counts + "joined the manager at " + address_.text + ", term 3");
}

TEST_F(AgentTest, AHungDriverStopsTheWatchdogsFeeding) {
  const std::string name = fmt::format("@ualink-notify-{}", getpid());
  sockaddr_un path{.sun_family = AF_UNIX};
  name.copy(path.sun_path + 1, name.size(), 1);
  const UniqueFd systemd(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0));
  ASSERT_EQ(
      bind(systemd.get(), reinterpret_cast<sockaddr*>(&path), sizeof path.sun_family + name.size()),
      0);
  setenv("NOTIFY_SOCKET", name.c_str(), 1);
  setenv("WATCHDOG_USEC", "400000", 1);
  const auto next = [&] {
    std::string message(1024, '\0');
    ssize_t size = 0;
    Eventually([&] { return (size = recv(systemd.get(), message.data(), message.size(), 0)) > 0; });
    return message.substr(0, std::max<ssize_t>(size, 0));
  };
  const std::string hung = "STATUS=the event loop does not respond";
  const auto next_but_hung = [&] {
    std::string message;
    Eventually([&] { return (message = next()) != hung; });
    return message;
  };

  const StopSignal stop;
  std::unique_lock hang(backend_.mutex);
  StartAgent();
  std::jthread supervisor([&] {
    SuperviseUntil(stop, {.responds = [&](auto timeout) { return agent_.Responds(timeout); },
                          .status = [] { return "fine"; }});
  });
  EXPECT_EQ(next(), hung);
  hang.unlock();
  EXPECT_EQ(next_but_hung(), "READY=1\nWATCHDOG=1\nSTATUS=fine");
  EXPECT_EQ(next_but_hung(), "WATCHDOG=1\nSTATUS=fine");
  hang.lock();
  EXPECT_TRUE(Eventually([&] { return next() == hung && next() == hung && next() == hung; }));
  hang.unlock();
  EXPECT_EQ(next_but_hung(), "WATCHDOG=1\nSTATUS=fine");
  pthread_kill(supervisor.native_handle(), SIGTERM);
  EXPECT_TRUE(Eventually([&] { return next().starts_with("STOPPING=1"); }));
}

}  // namespace
}  // namespace ualink
