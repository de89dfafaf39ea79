// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/agent.h"

#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include <algorithm>
#include <future>
#include <list>
#include <thread>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/manager_list.h"
#include "common/net/tls/credentials.h"
#include "daemon/node/agent/background_timer.h"
#include "daemon/node/agent/reporter.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
namespace pb = node::v1;

// So that a restarted agent does not first report that it has no neighbours.
constexpr auto kLldpTimeout = 10s;
constexpr std::chrono::milliseconds kFirstRetry = 25ms;
constexpr std::chrono::milliseconds kRetryWhileAway = 500ms;
constexpr std::chrono::milliseconds kRetryWhileRefused = 4s;
// The retry delay is reset only after a session this long, or we would flood a manager that closes
// each one at once.
constexpr auto kSteadySession = 1s;
// Nothing signals that another driver was installed.
constexpr auto kVersionPeriod = 5s;
constexpr auto kShutdownNoticeTimeout = 1s;
constexpr size_t kMaxUnsentRefusals = 1024;
constexpr size_t kMaxConfiguresAtOnce = 128;

std::shared_ptr<grpc::Channel> Dial(const Address& manager) {
  grpc::ChannelArguments arguments = rpc::DedicatedConnectionArguments();
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 40'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return rpc::OpenChannel(manager, tls::Role::kManager, arguments);
}

absl::Status ReasonOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end) {
  RETURN_IF_ERROR(rpc::ConnectionError(channel, end));
  if (end.ok() || end.error_code() == grpc::CANCELLED ||
      end.error_message() == "Cancelling all calls") {
    return absl::UnavailableError("it hung up");
  }
  return {static_cast<absl::StatusCode>(end.error_code()), rpc::CauseOf(channel, end)};
}

}  // namespace

// One call to one manager. The caller's thread reads and applies; a second thread reports.
class Agent::Session {
 public:
  Session(Agent& agent, Backend& backend, const AgentParts& parts, const Address& manager)
      : agent_(agent), backend_(backend), parts_(parts), manager_(manager) {
    agent_.Change([&] {
      agent_.cancel_session_ = [this] { context_.TryCancel(); };
      if (agent_.stopping_) context_.TryCancel();
    });
  }
  ~Session() {
    agent_.Change([&] {
      agent_.cancel_session_ = nullptr;
      agent_.shutdown_told_ = false;
    });
  }

  // Says why the session ended.
  absl::Status Run(std::shared_ptr<grpc::Channel> channel, const std::stop_token& superseded) {
    const std::stop_callback leave(superseded, [this] { context_.TryCancel(); });
    channel_ = std::move(channel);
    auto stub = pb::NodeService::NewStub(channel_);
    stream_ = stub->Session(&context_);
    absl::Status own_reason;
    std::thread reporter([&] {
      own_reason = Report();
      if (!own_reason.ok()) context_.TryCancel();
    });
    for (pb::ManagerMessage message; stream_->Read(&message);) Handle(message);
    for (const Applying& unfinished : applying_) unfinished.done.wait();
    agent_.Change([&] { ended_ = true; });
    for (std::jthread& thread : beside_) thread.request_stop();
    reporter.join();
    beside_.clear();
    const grpc::Status status = stream_->Finish();
    if (!own_reason.ok()) return own_reason;
    if (superseded.stop_requested()) return absl::UnavailableError("another one leads");
    return ReasonOf(channel_, status);
  }

  bool welcomed() const { return welcomed_at_.has_value(); }
  bool was_steady() const {
    return welcomed() && std::chrono::steady_clock::now() - *welcomed_at_ >= kSteadySession;
  }

 private:
  struct Applying {
    std::string guid;
    std::shared_future<void> done;
  };

  void Handle(const pb::ManagerMessage& message) {
    if (message.has_welcome() && !welcomed()) {
      Join(message.welcome());
    } else if (message.has_configure() && backend_.ConfiguresSlowly()) {
      ApplyInBackground(message.configure());
    } else if (message.has_configure()) {
      Apply(message.configure());
    } else if (message.has_revocations() && agent_.credentials_) {
      const absl::Status taken =
          agent_.credentials_->AcceptRevocations(message.revocations().lists());
      if (!taken.ok()) LogWarning("the manager's revocation lists: {}", taken);
    }
  }

  void Join(const pb::Welcome& welcome) {
    welcomed_at_ = std::chrono::steady_clock::now();
    const std::string text =
        fmt::format("joined the manager at {}, term {}", manager_.text, welcome.term());
    LogEntry(Severity::kInfo, messages::kManagerJoined, text,
             {{"MANAGER", manager_.text}, {"TERM", fmt::to_string(welcome.term())}});
    agent_.Change([&] { agent_.session_status_ = text; });
    for (const auto& part : parts_) {
      beside_.emplace_back([this, &part](std::stop_token ended) {
        part->RunBesideSession(channel_, std::move(ended));
      });
    }
  }

  // Applies a configuration in the background. It waits only for the previous one to the same
  // accelerator.
  void ApplyInBackground(const pb::Configure& request) {
    if (applying_.size() >= kMaxConfiguresAtOnce) applying_.front().done.wait();
    applying_.remove_if(
        [](const Applying& one) { return one.done.wait_for(0s) == std::future_status::ready; });
    std::shared_future<void> before;
    for (const Applying& one : applying_) {
      if (one.guid == request.guid()) before = one.done;
    }
    auto apply = [this, request, before]() mutable {
      if (before.valid()) std::exchange(before, {}).wait();
      Apply(request);
    };
    applying_.push_back({request.guid(), std::async(std::launch::async, std::move(apply))});
  }

  void Apply(const pb::Configure& request) {
    const pb::AcceleratorConfig& config = request.config();
    absl::Status status = backend_.Configure(request);
    const JournalFields fields = {{"ACCEL", fmt::to_string(config.accelerator_id())},
                                  {"GUID", request.guid().substr(0, 255)},
                                  {"VPOD", MetadataOf(config).vpod_name().substr(0, 255)},
                                  {"TERM", fmt::to_string(config.term())}};
    if (status.ok()) {
      agent_.OnDevicesChanged();
      return LogEntry(Severity::kInfo, messages::kAcceleratorConfigured,
                      fmt::format("accelerator {} has ID {} and vPod {} (term {}, generation {})",
                                  request.guid(), config.accelerator_id(), config.vpod_id(),
                                  config.term(), config.generation()),
                      fields);
    }
    LogEntry(Severity::kWarning, messages::kConfigurationRefused,
             fmt::format("accelerator {} refused term {}, generation {}: {}",
                         Quoted(request.guid()), config.term(), config.generation(), status),
             fields);
    pb::Refusal refusal;
    refusal.set_guid(request.guid().substr(0, 255));
    refusal.set_term(config.term());
    refusal.set_generation(config.generation());
    refusal.set_reason(std::string(status.message()));
    agent_.Change([&] {
      refusals_.push_back(std::move(refusal));
      scan_needed_ = ++agent_.scan_requested_;
      if (refusals_.size() > kMaxUnsentRefusals) context_.TryCancel();
    });
  }

  absl::Status Report() {
    // The manager takes a Hello as proof that no older write can land, so the devices must be read
    // again first.
    agent_.Change([&] { scan_needed_ = ++agent_.scan_requested_; });
    Reporter reporter;
    std::shared_ptr<const State> told;
    for (;;) {
      std::unique_lock lock(agent_.mutex_);
      agent_.changed_.wait(lock, [&] { return ended_ || agent_.stopping_ || HasUpdate(told); });
      if (ended_) return absl::OkStatus();
      if (agent_.stopping_) break;
      const std::shared_ptr<const State> before = std::exchange(told, agent_.state_);
      const std::vector<pb::Refusal> refusals = std::exchange(refusals_, {});
      const bool shutting_down = agent_.shutting_down_;
      const bool announce = before && shutting_down != agent_.shutdown_told_;
      lock.unlock();

      if (!told->readable.ok()) return told->readable;
      if (before &&
          (before->chassis_id != told->chassis_id || before->versions != told->versions)) {
        return absl::AbortedError("this node's LLDP chassis ID or a version has changed");
      }
      pb::NodeMessage message;
      pb::Update update = reporter.Next(told->accelerators);
      if (before) {
        update.mutable_refusals()->Add(refusals.begin(), refusals.end());
        if (announce) update.set_shutting_down(shutting_down);
        if (update.ByteSizeLong() == 0) continue;
        *message.mutable_update() = std::move(update);
      } else {
        *message.mutable_hello() = agent_.HelloOf(*told, backend_);
      }
      // With write-through, the message is in the socket when Write returns.
      if (!stream_->Write(message, grpc::WriteOptions().set_write_through())) break;
      if (announce) agent_.Change([&] { agent_.shutdown_told_ = shutting_down; });
    }
    stream_->WritesDone();
    return absl::OkStatus();
  }

  bool HasUpdate(const std::shared_ptr<const State>& told) const {
    return agent_.scan_published_ >= scan_needed_ &&
           (agent_.state_ != told || !refusals_.empty() ||
            agent_.shutting_down_ != agent_.shutdown_told_);
  }

  Agent& agent_;
  Backend& backend_;
  const AgentParts& parts_;
  const Address& manager_;
  std::shared_ptr<grpc::Channel> channel_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<pb::NodeMessage, pb::ManagerMessage>> stream_;
  std::optional<std::chrono::steady_clock::time_point> welcomed_at_;
  std::vector<std::jthread> beside_;
  std::list<Applying> applying_;

  // Under the agent's mutex.
  bool ended_ = false;
  uint64_t scan_needed_ = 0;
  std::vector<pb::Refusal> refusals_;
};

pb::Hello Agent::HelloOf(const State& state, const Backend& backend) const {
  pb::Hello hello;
  hello.set_name(config_.name);
  hello.set_domain(config_.domain);
  hello.set_profile(config_.profile);
  hello.set_slot(config_.slot.value());
  hello.set_chassis_id(Printable(state.chassis_id));
  hello.set_accelerator_slots(config_.accelerator_slots);
  hello.mutable_accelerators()->Add(state.accelerators.begin(), state.accelerators.end());
  for (const std::string& name : backend.Capabilities()) hello.add_capabilities(name);
  auto& versions = *hello.mutable_versions();
  versions["agent"] = Version();
  for (const auto& [component, version] : state.versions) versions[component] = version;
  return hello;
}

void Agent::Run(Backend& backend, const AgentParts& parts) {
  const std::jthread dialler([&] { KeepSession(backend, parts); });
  const std::jthread version_poller([&](const std::stop_token& stop) {
    for (BackgroundTimer timer; timer.Wait(kVersionPeriod, stop);) {
      if (ReadVersions(backend)) OnDevicesChanged();
    }
  });
  Reporter seen;
  std::shared_ptr<const State> last;
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || scan_requested_ > scan_finished_; });
    if (stopping_) return;
    const uint64_t scan = scan_requested_;
    const LldpState lldp = lldp_.value_or(LldpState());
    lock.unlock();

    auto accelerators = backend.Read();
    State state{.readable = accelerators.status(), .chassis_id = lldp.chassis_id};
    if (accelerators.ok()) state.accelerators = *std::move(accelerators);
    AddNeighbors(lldp, state.accelerators);
    // A driver that could not be read may have been replaced meanwhile.
    if (!last || !last->readable.ok()) ReadVersions(backend);
    lock.lock();
    state.versions = versions_;
    lock.unlock();

    const bool differs = seen.Next(state.accelerators).ByteSizeLong() != 0 || !last ||
                         last->readable != state.readable || last->chassis_id != state.chassis_id ||
                         last->versions != state.versions;
    if (differs) last = std::make_shared<const State>(std::move(state));
    Change([&] {
      state_ = last;
      scan_published_ = scan;
    });
    if (differs) {
      const pb::Hello hello = HelloOf(*last, backend);
      for (const auto& part : parts) part->OnState(hello);
    }
    Change([&] { scan_finished_ = scan; });
  }
}

bool Agent::ReadVersions(const Backend& backend) {
  const std::map<std::string, std::string> versions = backend.Versions();
  const std::lock_guard lock(mutex_);
  return std::exchange(versions_, versions) != versions;
}

void Agent::KeepSession(Backend& backend, const AgentParts& parts) {
  if (!WaitFor(kLldpTimeout, [&] { return lldp_.has_value(); })) return;
  std::chrono::milliseconds delay = kFirstRetry;
  std::vector<absl::Status> last_reasons(config_.managers.size());
  rpc::ManagerList managers(config_.managers, Dial);
  for (;;) {
    const rpc::ManagerList::Choice choice = managers.Choose();
    const Address& manager = config_.managers[choice.index];
    auto session = std::make_optional<Session>(*this, backend, parts, manager);
    const absl::Status reason = session->Run(managers.Connect(choice).value(), choice.superseded);
    const bool welcomed = session->welcomed();
    const bool steady = session->was_steady();
    session.reset();
    if (!WaitFor(0ms, [] { return true; })) return;

    const bool kept_out = absl::IsFailedPrecondition(reason) || absl::IsInvalidArgument(reason) ||
                          absl::IsUnauthenticated(reason) || absl::IsPermissionDenied(reason);
    const std::string text =
        fmt::format("{} the manager at {}: {}", kept_out ? "kept out by" : "no session with",
                    manager.text, reason);
    Change([&] { session_status_ = text; });
    if (std::exchange(last_reasons[choice.index], reason) != reason || welcomed) {
      LogEntry(Severity::kWarning, kept_out ? messages::kNodeKeptOut : messages::kManagerLost,
               text + "; traffic goes on, and dialling too", {{"MANAGER", manager.text}});
    }
    delay =
        steady ? kFirstRetry : std::min(delay * 2, kept_out ? kRetryWhileRefused : kRetryWhileAway);
    const std::stop_callback wake(choice.leader_elected, [this] { Change([] {}); });
    if (!WaitFor(delay, [&] { return choice.leader_elected.stop_requested(); })) return;
  }
}

void Agent::Stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  // A manager may drop what it has not read of a cancelled call, so let it end this one.
  changed_.wait_for(lock, kShutdownNoticeTimeout, [&] { return !shutdown_told_; });
  if (cancel_session_) cancel_session_();
}

void Agent::OnDevicesChanged() {
  Change([&] { ++scan_requested_; });
}

void Agent::OnLldp(const LldpState& state) {
  Change([&] {
    lldp_ = state;
    ++scan_requested_;
  });
}

bool Agent::Responds(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  const uint64_t scan = ++scan_requested_;
  changed_.notify_all();
  return changed_.wait_for(lock, timeout, [&] { return scan_finished_ >= scan; });
}

std::string Agent::StatusLine() {
  const std::lock_guard lock(mutex_);
  if (!state_) return session_status_;
  if (!state_->readable.ok()) return fmt::format("cannot read the driver: {}", state_->readable);
  int ports = 0;
  int up = 0;
  for (const pb::Accelerator& accelerator : state_->accelerators) {
    ports += accelerator.ports_size();
    for (const pb::Port& port : accelerator.ports()) up += port.carrier() ? 1 : 0;
  }
  return fmt::format("{} accelerators, {} of {} ports up; {}", state_->accelerators.size(), up,
                     ports, session_status_);
}

bool Agent::AnnounceShutdown(bool shutting_down, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  shutting_down_ = shutting_down;
  changed_.notify_all();
  const bool told =
      changed_.wait_for(lock, timeout, [&] { return shutdown_told_ == shutting_down; });
  lock.unlock();
  LogEntry(
      told ? Severity::kInfo : Severity::kWarning, messages::kShutdownAnnounced,
      fmt::format("{} the manager that {}", told ? "told" : "could not tell",
                  shutting_down ? "this host is shutting down" : "the shutdown is called off"));
  return told;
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
