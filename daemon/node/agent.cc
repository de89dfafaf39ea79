// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent.h"

#include <grpcpp/create_channel.h>

#include <algorithm>
#include <thread>

#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/version.h"
#include "daemon/node/reporter.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
namespace pb = node::v1;

// So that a restarted agent does not first report that it has no neighbours.
constexpr auto kLldpPatience = 10s;
constexpr std::chrono::milliseconds kFirstRetry = 250ms;
constexpr std::chrono::milliseconds kLastRetry = 4s;
constexpr size_t kMaxUnsentRefusals = 1024;

std::shared_ptr<grpc::Channel> Dial(const Address& manager) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 40'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared subchannel would bring gRPC's own, much longer, back-off into the next attempt.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(manager.target(), grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

// One call to one manager. The caller's thread reads and applies; a second thread reports.
class Agent::Session {
 public:
  Session(Agent& agent, Backend& backend, const Address& manager)
      : agent_(agent), backend_(backend), manager_(manager) {
    agent_.Change([&] {
      agent_.cancel_session_ = [this] { context_.TryCancel(); };
      if (agent_.stopping_) context_.TryCancel();
    });
  }
  ~Session() {
    agent_.Change([&] { agent_.cancel_session_ = nullptr; });
  }

  // Says why the session ended.
  std::string Run() {
    auto stub = pb::NodeService::NewStub(Dial(manager_));
    stream_ = stub->Session(&context_);
    absl::Status own_reason;
    std::thread reporter([&] {
      own_reason = Report();
      if (!own_reason.ok()) context_.TryCancel();
    });
    for (pb::ManagerMessage message; stream_->Read(&message);) Handle(message);
    agent_.Change([&] { ended_ = true; });
    reporter.join();
    grpc::Status status = stream_->Finish();
    return own_reason.ok() ? status.error_message() : std::string(own_reason.message());
  }

  bool welcomed() const { return welcomed_; }

 private:
  void Handle(const pb::ManagerMessage& message) {
    if (message.has_welcome()) {
      welcomed_ = true;
      LogInfo("joined the manager at {}, term {}", manager_.text, message.welcome().term());
    } else if (message.has_configure()) {
      Apply(message.configure());
    }
  }

  void Apply(const pb::Configure& request) {
    const pb::AcceleratorConfig& config = request.config();
    absl::Status status = backend_.Configure(request);
    if (status.ok()) {
      LogInfo("accelerator {} has ID {} and vPod {} (term {}, generation {})", request.guid(),
              config.accelerator_id(), config.vpod_id(), config.term(), config.generation());
      return agent_.OnDevicesChanged();
    }
    LogWarning("accelerator {} refused term {}, generation {}: {}", Quoted(request.guid()),
               config.term(), config.generation(), status);
    pb::Refusal refusal;
    refusal.set_guid(request.guid().substr(0, 255));
    refusal.set_term(config.term());
    refusal.set_generation(config.generation());
    refusal.set_reason(std::string(status.message()));
    agent_.Change([&] {
      refusals_.push_back(std::move(refusal));
      agent_.unreported_ = true;
      if (refusals_.size() > kMaxUnsentRefusals) context_.TryCancel();
    });
  }

  absl::Status Report() {
    Reporter reporter;
    std::optional<std::string> chassis_id;
    for (;;) {
      std::unique_lock lock(agent_.mutex_);
      agent_.changed_.wait(lock, [&] { return ended_ || agent_.unreported_ || !chassis_id; });
      if (ended_) return absl::OkStatus();
      agent_.unreported_ = false;
      LldpState lldp = agent_.lldp_.value_or(LldpState());
      std::vector<pb::Refusal> refusals = std::exchange(refusals_, {});
      lock.unlock();

      ASSIGN_OR_RETURN(auto accelerators, backend_.Read());
      AddNeighbors(lldp, accelerators);
      pb::Update update = reporter.Next(std::move(accelerators));
      pb::NodeMessage message;
      if (!chassis_id) {
        chassis_id = lldp.chassis_id;
        *message.mutable_hello() = Hello(lldp.chassis_id, update);
      } else if (chassis_id != lldp.chassis_id) {
        return absl::AbortedError("this node's LLDP chassis ID has changed");
      } else {
        update.mutable_refusals()->Add(refusals.begin(), refusals.end());
        if (update.ByteSizeLong() == 0) continue;
        *message.mutable_update() = std::move(update);
      }
      if (!stream_->Write(message)) return absl::OkStatus();
    }
  }

  pb::Hello Hello(const std::string& chassis_id, const pb::Update& everything) const {
    const NodeConfig& config = agent_.config_;
    pb::Hello hello;
    hello.set_name(config.name);
    hello.set_domain(config.domain);
    hello.set_profile(config.profile);
    hello.set_slot(config.slot.value());
    hello.set_chassis_id(Printable(chassis_id));
    hello.set_accelerator_slots(config.accelerator_slots);
    *hello.mutable_accelerators() = everything.accelerators();
    for (const std::string& name : backend_.Capabilities()) hello.add_capabilities(name);
    auto& versions = *hello.mutable_versions();
    versions["agent"] = Version();
    for (const auto& [component, version] : backend_.Versions()) versions[component] = version;
    return hello;
  }

  Agent& agent_;
  Backend& backend_;
  const Address& manager_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<pb::NodeMessage, pb::ManagerMessage>> stream_;
  bool welcomed_ = false;

  // Under the agent's mutex.
  bool ended_ = false;
  std::vector<pb::Refusal> refusals_;
};

void Agent::Run(Backend& backend) {
  if (!WaitFor(kLldpPatience, [&] { return lldp_.has_value(); })) return;
  std::chrono::milliseconds delay = kFirstRetry;
  std::vector<std::string> last_reasons(config_.managers.size());
  for (size_t turn = 0;; turn = (turn + 1) % config_.managers.size()) {
    Session session(*this, backend, config_.managers[turn]);
    std::string reason = session.Run();
    delay = session.welcomed() ? kFirstRetry : std::min(delay * 2, kLastRetry);
    if (!WaitFor(0ms, [] { return true; })) return;
    if (std::exchange(last_reasons[turn], reason) != reason || session.welcomed()) {
      LogWarning("no session with the manager at {}: {}; traffic goes on, and dialling too",
                 config_.managers[turn].text, reason);
    }
    if (!WaitFor(delay, [] { return false; })) return;
  }
}

void Agent::Stop() {
  Change([&] {
    stopping_ = true;
    if (cancel_session_) cancel_session_();
  });
}

void Agent::OnDevicesChanged() {
  Change([&] { unreported_ = true; });
}

void Agent::OnLldp(const LldpState& state) {
  Change([&] {
    lldp_ = state;
    unreported_ = true;
  });
}

bool Agent::WaitFor(std::chrono::milliseconds timeout, const std::function<bool()>& done) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return stopping_ || done(); });
  return !stopping_;
}

void Agent::Change(const std::function<void()>& change) {
  std::lock_guard lock(mutex_);
  change();
  changed_.notify_all();
}

}  // namespace ualink
