// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/node_streams.h"

#include <atomic>
#include <condition_variable>
#include <future>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/status.h"
#include "ualink/telemetry/v1/node_telemetry.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;
using GrpcStream = grpc::ServerReaderWriter<tpb::NodeRequest, tpb::NodeReport>;

constexpr int kMaxAcceleratorsInSamples = 64;
constexpr size_t kMaxErrorBytes = 400;
// An agent opens this stream a second after the manager has admitted its node.
constexpr auto kStreamTimeout = 10s;
constexpr auto kCancelCheckPeriod = 200ms;

absl::StatusOr<AcceleratorSamples> DecodeSample(const tpb::AcceleratorSample& sample) {
  const absl::Status past_limit = absl::InvalidArgumentError("a sample is past a limit");
  if (sample.ports_size() > static_cast<int>(kMaxTelemetryPorts) ||
      sample.port_health_size() > static_cast<int>(kMaxTelemetryPorts) ||
      sample.probes_size() > kMaxProbesInSample) {
    return past_limit;
  }
  AcceleratorSamples samples = {
      .guid = sample.guid(), .counted = sample.counted(), .vpod = VpodId(sample.vpod_id())};
  for (const tpb::PortCounters& port : sample.ports()) {
    samples.ports.push_back({port.port(), ualink::Decode(port.counters())});
  }
  for (const tpb::ProbedPath& path : sample.probes()) {
    const std::optional<PathProbe> probe = ualink::Decode(path);
    if (!probe) return past_limit;
    samples.probes.push_back(*probe);
  }
  if (sample.has_health()) {
    samples.health = {DecodeDeviceHealth(sample.health())};
    for (const tpb::Health& port : sample.port_health())
      samples.health->ports.push_back(DecodePortHealth(port));
  }
  return samples;
}

// One node's telemetry stream. Threads that wait for a task may hold it after the call has ended.
class Session {
 public:
  Session(grpc::ServerContext& context, GrpcStream& stream)
      : context_(&context), stream_(&stream) {}

  // Blocks while the node does not read, until Cancel.
  void Write(const tpb::NodeRequest& request) {
    const std::lock_guard lock(write_mutex_);
    if (stream_) stream_->Write(request);
  }

  void Cancel() {
    const std::lock_guard lock(mutex_);
    if (context_) context_->TryCancel();
  }

  // The call's handler is about to return.
  void End() {
    std::unique_lock writing(write_mutex_, std::try_to_lock);
    if (!writing) {
      Cancel();
      writing.lock();
    }
    stream_ = nullptr;
    const std::lock_guard lock(mutex_);
    context_ = nullptr;
    changed_.notify_all();
  }

  void Deliver(const tpb::TaskResult& result) {
    const std::lock_guard lock(mutex_);
    if (const auto awaited = results_.find(result.id()); awaited != results_.end()) {
      awaited->second = result;
      changed_.notify_all();
    }
  }

  absl::StatusOr<tpb::TaskResult> RunTask(const tpb::NodeRequest& request, const WaitLimit& limit) {
    std::unique_lock lock(mutex_);
    const auto awaited = results_.try_emplace(request.task().id()).first;
    const auto written = std::async(std::launch::async, [&] { Write(request); });
    while (!awaited->second && context_ && SteadyClock::now() < limit.deadline &&
           !limit.cancelled()) {
      changed_.wait_for(lock, kCancelCheckPeriod);
    }
    const std::optional<tpb::TaskResult> result = std::move(results_.extract(awaited).mapped());
    const bool ended = !context_;
    lock.unlock();
    if (written.wait_for(1s) != std::future_status::ready) Cancel();
    if (result) return *result;
    return absl::UnavailableError(ended ? "its agent went away; try again"
                                        : "its agent did not answer in time; check ualnoded there");
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  grpc::ServerContext* context_;
  std::map<uint64_t, std::optional<tpb::TaskResult>> results_;
  std::mutex write_mutex_;
  GrpcStream* stream_;
};

class AgentInstruments final : public Instruments {
 public:
  AgentInstruments(TelemetryHub& hub, std::unique_ptr<CounterSource> switches)
      : hub_(hub), switches_(std::move(switches)) {}

  std::vector<NamedService> NodeServices() override {
    return {{std::make_shared<GrpcService>(*this), tpb::NodeTelemetry::service_full_name()}};
  }

  void Tick() override {
    started_ = true;
    switches_->Tick();
  }

  absl::StatusOr<tpb::TaskResult> RunTask(NodeSlot node, tpb::Task task,
                                          const WaitLimit& limit) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Session> session, AwaitSession(node, limit));
    tpb::NodeRequest request;
    *request.mutable_task() = std::move(task);
    request.mutable_task()->set_id(++last_task_);
    ASSIGN_OR_RETURN(tpb::TaskResult result, session->RunTask(request, limit));
    if (result.error().empty()) return result;
    return absl::FailedPreconditionError(Printable(result.error().substr(0, kMaxErrorBytes)));
  }

 private:
  class GrpcService final : public tpb::NodeTelemetry::Service {
   public:
    explicit GrpcService(AgentInstruments& owner) : owner_(owner) {}

    grpc::Status Session(grpc::ServerContext* context, GrpcStream* stream) override {
      return rpc::ToGrpc(owner_.Serve(*context, *stream));
    }

   private:
    AgentInstruments& owner_;
  };

  absl::StatusOr<std::shared_ptr<Session>> AwaitSession(NodeSlot node, const WaitLimit& limit) {
    const auto deadline = std::min(limit.deadline, SteadyClock::now() + kStreamTimeout);
    std::unique_lock lock(mutex_);
    while (!sessions_.contains(node)) {
      const auto snapshot = hub_.snapshot();
      const auto view = snapshot->nodes.find(node);
      if (view == snapshot->nodes.end() || !view->second->answers) {
        return absl::UnavailableError("its agent does not answer; check ualnoded there");
      }
      if (SteadyClock::now() >= deadline || limit.cancelled()) {
        return absl::UnavailableError("its agent measures nothing; upgrade ualnoded there");
      }
      opened_.wait_for(lock, kCancelCheckPeriod);
    }
    return sessions_.at(node);
  }

  bool IsAdmitted(const tpb::Introduction& introduction) const {
    if (introduction.slot() >= kMaxAccelerators) return false;
    const auto snapshot = hub_.snapshot();
    const auto node = snapshot->nodes.find(NodeSlot(static_cast<uint16_t>(introduction.slot())));
    return node != snapshot->nodes.end() && node->second->name == introduction.name();
  }

  absl::Status Serve(grpc::ServerContext& context, GrpcStream& stream) {
    tpb::NodeReport first;
    if (!stream.Read(&first) || !first.has_introduction()) {
      return absl::InvalidArgumentError("a stream starts with an Introduction");
    }
    RETURN_IF_ERROR(
        rpc::CurrentCaller().CheckClaim(first.introduction().name(), first.introduction().slot()));
    if (!IsAdmitted(first.introduction())) {
      return absl::UnavailableError("no node of that name has been admitted to that slot");
    }
    const NodeSlot node(static_cast<uint16_t>(first.introduction().slot()));
    const auto session = std::make_shared<Session>(context, stream);
    {
      const std::lock_guard lock(mutex_);
      if (const auto old = std::exchange(sessions_[node], session)) old->Cancel();
      opened_.notify_all();
    }
    const absl::Status status = Read(node, *session, stream);
    session->End();
    const std::lock_guard lock(mutex_);
    std::erase_if(sessions_, [&](const auto& entry) { return entry.second == session; });
    return status;
  }

  absl::Status Read(NodeSlot node, Session& session, GrpcStream& stream) {
    std::optional<Pacing> sent_pacing;
    for (tpb::NodeReport report; stream.Read(&report); report = {}) {
      rpc::CurrentCaller().Pace(report.ByteSizeLong());
      if (report.has_result()) session.Deliver(report.result());
      if (!report.has_samples() || !started_) continue;
      if (report.samples().accelerators_size() > kMaxAcceleratorsInSamples) {
        return absl::InvalidArgumentError("too many accelerators in one message");
      }
      for (const tpb::AcceleratorSample& sample : report.samples().accelerators()) {
        ASSIGN_OR_RETURN(const AcceleratorSamples samples, DecodeSample(sample));
        hub_.AddNodeSamples(node, samples);
      }
      if (report.samples().has_health())
        hub_.AddNodeHealth(node, DecodeDeviceHealth(report.samples().health()));
      const Pacing pacing = hub_.pacing();
      if (std::exchange(sent_pacing, pacing) == pacing) continue;
      tpb::NodeRequest request;
      request.mutable_pace()->set_sample_interval_ms(
          static_cast<uint32_t>(pacing.node_interval / 1ms));
      request.mutable_pace()->set_probe_interval_ms(
          static_cast<uint32_t>(pacing.probe_interval / 1ms));
      session.Write(request);
    }
    return absl::OkStatus();
  }

  TelemetryHub& hub_;
  const std::unique_ptr<CounterSource> switches_;
  std::atomic<bool> started_ = false;
  std::atomic<uint64_t> last_task_ = 0;
  std::mutex mutex_;
  std::condition_variable opened_;
  std::map<NodeSlot, std::shared_ptr<Session>> sessions_;
};

}  // namespace

std::unique_ptr<Instruments> MakeAgentInstruments(TelemetryHub& hub,
                                                  std::unique_ptr<CounterSource> switches) {
  return std::make_unique<AgentInstruments>(hub, std::move(switches));
}

}  // namespace ualink
