// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/telemetry/telemetry_part.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "common/base/log.h"
#include "common/base/pause.h"
#include "common/domain/id_bitmap.h"
#include "daemon/node/agent/background_timer.h"
#include "daemon/node/telemetry/sampler.h"
#include "daemon/node/telemetry/task_runner.h"
#include "ualink/telemetry/v1/node_telemetry.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// The wait before each dial, which also keeps telemetry out of the manager's cold start.
constexpr milliseconds kDialDelay = 1s;
constexpr milliseconds kShortestInterval = 100ms;
constexpr milliseconds kLongestSampleInterval = 60s;
constexpr milliseconds kUnpacedInterval = 1s;

AcceleratorConfig ToConfig(const node::v1::AcceleratorConfig& applied) {
  AcceleratorConfig config = {.stamp = {Term(applied.term()), Generation(applied.generation())},
                              .id = AcceleratorId(static_cast<uint16_t>(applied.accelerator_id())),
                              .vpod = VpodId(applied.vpod_id()),
                              .members = BitmapFromBytes(applied.members())};
  for (const node::v1::PortConfig& port : applied.ports()) {
    config.ports.push_back({.drained = port.drained()});
    if (port.has_plane()) config.ports.back().plane = PlaneId(static_cast<uint16_t>(port.plane()));
  }
  for (const node::v1::PathException& path : applied.exceptions()) {
    config.exceptions.push_back({AcceleratorId(static_cast<uint16_t>(path.peer_id())),
                                 PlaneId(static_cast<uint16_t>(path.plane()))});
  }
  std::ranges::sort(config.exceptions);
  return config;
}

// One call to the manager. The caller's thread reads; one more samples, and one more probes.
class Stream {
 public:
  Stream(Instruments& instruments, const LocalState& state, milliseconds probe_interval)
      : instruments_(instruments),
        state_(state),
        own_probe_interval_(probe_interval),
        sampler_(instruments, state) {}

  grpc::Status Run(tpb::NodeTelemetry::Stub& stub, const std::stop_token& ended) {
    const std::stop_callback cancel(ended, [&] { context_.TryCancel(); });
    stream_ = stub.Session(&context_);
    Introduce();
    {
      TaskRunner tasks(instruments_, state_, [&](tpb::TaskResult result) {
        tpb::NodeReport report;
        *report.mutable_result() = std::move(result);
        Write(report);
      });
      const std::jthread sampling([&](const std::stop_token& stop) { Sample(stop, tasks); });
      const std::jthread probing([&](const std::stop_token& stop) { Probe(stop); });
      for (tpb::NodeRequest request; stream_->Read(&request);) {
        if (request.has_task()) tasks.Start(request.task());
        if (request.has_pace()) SetPace(request.pace());
      }
    }
    return stream_->Finish();
  }

 private:
  void Introduce() {
    const auto node = state_.Get();
    tpb::NodeReport report;
    report.mutable_introduction()->set_name(node->name);
    report.mutable_introduction()->set_slot(node->slot.value());
    Write(report);
  }

  void SetPace(const tpb::Pace& pace) {
    probe_interval_ = std::max(own_probe_interval_, milliseconds(pace.probe_interval_ms()));
    sample_interval_ = std::clamp(milliseconds(pace.sample_interval_ms()), kShortestInterval,
                                  kLongestSampleInterval);
  }

  bool paced() const { return sample_interval_.load() > 0ms; }

  void Sample(const std::stop_token& stop, TaskRunner& tasks) {
    BackgroundTimer timer;
    milliseconds pause;
    do {
      const bool measuring = paced();
      const auto now = TaskRunner::Clock::now();
      const Time uptime(std::chrono::floor<Duration>(now.time_since_epoch()));
      Write(measuring ? sampler_.TakeSamples(uptime) : tpb::Samples());
      tasks.Expire(now);
      pause = measuring ? sample_interval_.load() : kUnpacedInterval;
    } while (timer.Wait(pause, stop));
  }

  void Probe(const std::stop_token& stop) {
    if (own_probe_interval_ == 0ms) return;
    BackgroundTimer timer;
    while (timer.Wait(std::max(probe_interval_.load(), own_probe_interval_), stop)) {
      if (paced() && sampler_.ProbeRound(stop)) Write(sampler_.TakeProbes());
    }
  }

  void Write(tpb::Samples samples) {
    tpb::NodeReport report;
    *report.mutable_samples() = std::move(samples);
    Write(report);
  }

  // A failure also ends the reading, which is where the call ends.
  void Write(const tpb::NodeReport& report) {
    const std::lock_guard lock(write_mutex_);
    stream_->Write(report);
  }

  Instruments& instruments_;
  const LocalState& state_;
  const milliseconds own_probe_interval_;
  Sampler sampler_;
  std::atomic<milliseconds> sample_interval_ = 0ms;
  std::atomic<milliseconds> probe_interval_ = 0ms;
  grpc::ClientContext context_;
  std::mutex write_mutex_;
  std::unique_ptr<grpc::ClientReaderWriter<tpb::NodeReport, tpb::NodeRequest>> stream_;
};

class TelemetryPart final : public AgentPart {
 public:
  TelemetryPart(Instruments& instruments, milliseconds probe_interval)
      : instruments_(instruments),
        probe_interval_(probe_interval == 0ms ? 0ms : std::max(probe_interval, kShortestInterval)) {
  }

  void OnState(const node::v1::Hello& state) override {
    LocalNode node = {.name = state.name(), .slot = NodeSlot(static_cast<uint16_t>(state.slot()))};
    for (const node::v1::Accelerator& accelerator : state.accelerators()) {
      node.devices.push_back(
          {.guid = accelerator.guid(), .open_windows = accelerator.open_windows()});
      if (accelerator.has_config()) node.devices.back().config = ToConfig(accelerator.config());
    }
    state_.Set(std::move(node));
  }

  // A stream cannot end before its calls into the driver do, and a ping may take long. So the
  // streams have a thread of their own, for which only the next session's streams wait.
  void RunBesideSession(const std::shared_ptr<grpc::Channel>& manager,
                        std::stop_token ended) override {
    streams_ = std::jthread([this, manager, ended, earlier = std::move(streams_)]() mutable {
      if (earlier.joinable()) earlier.join();
      KeepStream(manager, ended);
    });
  }

 private:
  void KeepStream(const std::shared_ptr<grpc::Channel>& manager, const std::stop_token& ended) {
    const auto stub = tpb::NodeTelemetry::NewStub(manager);
    std::string last_reason;
    while (Pause(kDialDelay, ended)) {
      const grpc::Status status = Stream(instruments_, state_, probe_interval_).Run(*stub, ended);
      if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
        return LogInfo("the manager takes no counters or probes; a later version does");
      }
      // The session says when the manager is gone.
      const bool gone = status.error_code() == grpc::StatusCode::UNAVAILABLE ||
                        status.error_code() == grpc::StatusCode::CANCELLED;
      if (std::exchange(last_reason, status.error_message()) != status.error_message() && !gone) {
        LogWarning("the manager ended the stream of counters: {}; dialling again", last_reason);
      }
    }
  }

  Instruments& instruments_;
  const milliseconds probe_interval_;
  LocalState state_;
  std::jthread streams_;
};

}  // namespace

std::unique_ptr<AgentPart> MakeTelemetryPart(Instruments& instruments,
                                             milliseconds probe_interval) {
  return std::make_unique<TelemetryPart>(instruments, probe_interval);
}

}  // namespace ualink
