// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/node_agents.h"

#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include <algorithm>
#include <map>
#include <thread>

#include "common/base/log.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/manager_list.h"
#include "sim/ualsim/listening.h"
#include "sim/ualsim/node_messages.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink::sim {
namespace {

using namespace std::chrono_literals;
namespace pb = node::v1;
using Clock = std::chrono::steady_clock;

constexpr auto kConnectPollInterval = 2ms;
constexpr auto kRedialDelay = 250ms;
constexpr auto kDialTimeout = 20s;
constexpr auto kLongestWait = 100ms;

std::shared_ptr<grpc::Channel> Dial(std::shared_ptr<tls::Credentials> credentials,
                                    const Address& manager) {
  return rpc::OpenChannel(manager, tls::Role::kManager, rpc::DedicatedConnectionArguments(),
                          std::move(credentials), kDialTimeout);
}

class GrpcNodeAgents final : public NodeAgents {
 public:
  GrpcNodeAgents(SimulatedRack& devices, std::mutex& mutex, const std::vector<Address>& managers,
                 const NodeCredentials& credentials)
      : devices_(devices),
        mutex_(mutex),
        has_several_(managers.size() > 1),
        agents_(devices.rack().nodes) {
    for (size_t node = 0; node < agents_.size(); ++node) {
      agents_[node].managers.emplace(managers, std::bind_front(Dial, credentials[node]));
    }
    thread_ = std::thread([this] { Run(); });
  }

  ~GrpcNodeAgents() override {
    {
      const std::lock_guard lock(mutex_);
      for (int node = 0; node < std::ssize(agents_); ++node) Set(node, State::kStopped);
      queue_.Shutdown();
    }
    thread_.join();
  }

  void Set(int node, State state) override {
    Agent& agent = agents_[node];
    agent.state = state;
    if (state == State::kStopped) End(node);
    if (state == State::kRunning && agent.session && agent.session->unread) Take(node);
  }

  void Report() override {
    for (int node = 0; node < std::ssize(agents_); ++node) {
      const Agent& agent = agents_[node];
      if (agent.state != State::kRunning || !agent.session || agent.session->busy) continue;
      if (!agent.session->sent_hello) {
        agent.session->sent_hello = true;
        Send(node, devices_.Hello(node));
      } else if (const std::optional<NodeUpdate> update = devices_.TakeUpdate(node)) {
        Send(node, *update);
      }
    }
  }

  uint64_t writes() const override { return writes_; }

 private:
  struct Session {
    std::unique_ptr<pb::NodeService::Stub> stub;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncReaderWriter<pb::NodeMessage, pb::ManagerMessage>> stream;
    bool busy = true;  // starting the call, or writing
    bool sent_hello = false;
    pb::ManagerMessage incoming;
    bool unread = false;
  };
  struct Agent {
    State state = State::kRunning;
    std::optional<rpc::ManagerList> managers;
    rpc::ManagerList::Choice choice;
    std::shared_ptr<Session> session;
    Clock::time_point dial_at;

    bool wants_session() const {
      return state == State::kRunning && !session && Clock::now() >= dial_at;
    }
  };
  // The tag of an operation in progress, which keeps its session alive.
  struct Operation {
    int node;
    std::shared_ptr<Session> session;
    bool reads;
  };

  Operation* Begin(int node, bool reads) {
    return new Operation{node, agents_[node].session, reads};
  }

  void Run() {
    for (std::chrono::milliseconds wait = 0ms;;) {
      void* tag = nullptr;
      bool ok = false;
      const auto outcome =
          queue_.AsyncNext(&tag, &ok, gpr_time_from_millis(wait.count(), GPR_TIMESPAN));
      if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
      const std::lock_guard lock(mutex_);
      if (outcome == grpc::CompletionQueue::GOT_EVENT) {
        Finish(*std::unique_ptr<Operation>(static_cast<Operation*>(tag)), ok);
        // Like a real agent, it answers a burst of writes with one report.
        wait = 0ms;
        continue;
      }
      Report();
      FollowLeader();
      wait = DialAll() && !has_several_ ? kLongestWait : kConnectPollInterval;
    }
  }

  void FollowLeader() {
    for (int node = 0; node < std::ssize(agents_); ++node) {
      Agent& agent = agents_[node];
      if (agent.state == State::kRunning && agent.choice.superseded.stop_requested()) End(node);
      if (agent.choice.leader_elected.stop_requested()) agent.dial_at = {};
    }
  }

  // Dials for each node that needs a session. False if a manager is not listening yet.
  bool DialAll() {
    std::map<size_t, bool> listens;
    for (int node = 0; node < std::ssize(agents_); ++node) {
      Agent& agent = agents_[node];
      if (!agent.wants_session()) continue;
      agent.choice = agent.managers->Choose();
      const auto [known, is_new] = listens.try_emplace(agent.choice.index);
      if (is_new) known->second = IsListening(agent.managers->addresses()[agent.choice.index]);
      if (!known->second) continue;
      Session& session = *(agent.session = std::make_shared<Session>());
      session.stub = pb::NodeService::NewStub(agent.managers->Connect(agent.choice).value());
      session.stream = session.stub->AsyncSession(&session.context, &queue_, Begin(node, false));
      session.stream->Read(&session.incoming, Begin(node, true));
    }
    return std::ranges::all_of(listens, [](const auto& entry) { return entry.second; });
  }

  void Finish(const Operation& operation, bool ok) {
    const auto& [node, session, reads] = operation;
    if (session != agents_[node].session) return;
    if (!ok) return End(node);
    if (!reads) {
      session->busy = false;
    } else if (agents_[node].state == State::kFrozen) {
      session->unread = true;
    } else {
      Take(node);
    }
  }

  void Take(int node) {
    Session& session = *agents_[node].session;
    if (session.incoming.has_configure()) {
      const pb::Configure& request = session.incoming.configure();
      const absl::StatusOr<AcceleratorConfig> config = Decode(request);
      if (!config.ok()) {
        LogError("{} got an ill-formed configuration: {}", devices_.rack().HostName(node),
                 config.status());
        return End(node);
      }
      ++writes_;
      devices_.Configure(node, request.guid(), *config);
    }
    session.unread = false;
    session.stream->Read(&session.incoming, Begin(node, true));
  }

  template <typename Message>
  void Send(int node, const Message& report) {
    google::protobuf::Arena arena;
    auto& message = *google::protobuf::Arena::CreateMessage<pb::NodeMessage>(&arena);
    Encode(report, message);
    agents_[node].session->busy = true;
    agents_[node].session->stream->Write(message, Begin(node, false));
  }

  void End(int node) {
    if (const std::shared_ptr<Session> session = std::exchange(agents_[node].session, nullptr)) {
      session->context.TryCancel();
      agents_[node].dial_at = Clock::now() + kRedialDelay;
    }
  }

  SimulatedRack& devices_;
  std::mutex& mutex_;
  const bool has_several_;
  grpc::CompletionQueue queue_;
  std::vector<Agent> agents_;
  uint64_t writes_ = 0;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<NodeAgents> NodeAgents::Start(SimulatedRack& devices, std::mutex& mutex,
                                              const std::vector<Address>& managers,
                                              const NodeCredentials& credentials) {
  return std::make_unique<GrpcNodeAgents>(devices, mutex, managers, credentials);
}

}  // namespace ualink::sim
