// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/telemetry.h"

#include <thread>

#include "common/base/pause.h"
#include "common/base/text.h"
#include "daemon/manager/api/errors.h"
#include "daemon/manager/telemetry/requests.h"
#include "ualink/telemetry/v1/telemetry.grpc.pb.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using Context = grpc::ServerContext;
using SteadyClock = std::chrono::steady_clock;

// Measuring starts after bring-up, or after this many seconds if the rack never settles.
constexpr int kLongestColdStartTicks = 30;
constexpr std::chrono::seconds kPingTimeout = 20s;
constexpr std::chrono::seconds kCheckTimeout = 300s;

// Ends before the caller's deadline, so that the caller learns which node did not answer.
WaitLimit WaitLimitOf(Context& context, std::chrono::seconds longest) {
  const auto now = std::chrono::system_clock::now();
  const auto left = std::min(context.deadline(), now + 2 * longest) - now;
  return {SteadyClock::now() + std::min<SteadyClock::duration>(left * 9 / 10, longest),
          [&context] { return context.IsCancelled(); }};
}

class Service final : public tpb::Telemetry::Service {
 public:
  Service(TelemetryHub& hub, NodeTasks& nodes) : hub_(hub), nodes_(nodes) {}

  grpc::Status ListLinkCounters(Context* context, const tpb::ListLinkCountersRequest* request,
                                tpb::ListLinkCountersResponse* out) override {
    const std::lock_guard lock(rpc::CurrentCaller().quota->reading);
    return Reply(*context, ualink::ListLinkCounters(hub_, *request), *out);
  }

  grpc::Status ListHardware(Context* context, const tpb::ListHardwareRequest* request,
                            tpb::ListHardwareResponse* out) override {
    const std::lock_guard lock(rpc::CurrentCaller().quota->reading);
    return Reply(*context, ualink::ListHardware(hub_, *request), *out);
  }

  grpc::Status Ping(Context* context, const tpb::PingRequest* request,
                    tpb::PingResponse* out) override {
    return Check(*context, ualink::Ping, kPingTimeout, *request, *out);
  }

  grpc::Status ProbeVpod(Context* context, const tpb::ProbeVpodRequest* request,
                         tpb::ProbeVpodResponse* out) override {
    return Check(*context, ualink::ProbeVpod, kCheckTimeout, *request, *out);
  }

  grpc::Status CheckAllReduce(Context* context, const tpb::CheckAllReduceRequest* request,
                              tpb::CheckAllReduceResponse* out) override {
    return Check(*context, ualink::CheckAllReduce, kCheckTimeout, *request, *out);
  }

 private:
  template <typename Run, typename Request, typename Response>
  grpc::Status Check(Context& context, Run run, std::chrono::seconds longest,
                     const Request& request, Response& out) {
    const std::shared_ptr<const Snapshot> snapshot = hub_.snapshot();
    if (snapshot->observe_only) {
      return Fail(context, Refuse(Reason::kObserveOnly,
                                  "this manager only observes, and so sends nothing on the fabric; "
                                  "ask the manager that runs the rack"));
    }
    return Reply(context, run(*snapshot, nodes_, request, WaitLimitOf(context, longest)), out);
  }

  template <typename Response>
  grpc::Status Reply(Context& context, absl::StatusOr<Response> response, Response& out) {
    if (response.ok()) response->set_simulated(hub_.snapshot()->fabric.simulated);
    return ualink::Reply(context, std::move(response), out);
  }

  TelemetryHub& hub_;
  NodeTasks& nodes_;
};

}  // namespace

Telemetry::Telemetry(Manager& manager, const InstrumentsFactory& make_instruments)
    : manager_(manager),
      hub_([&manager] { return manager.Read(); }, [&manager] { return manager.Now(); }),
      instruments_(make_instruments(hub_)),
      ticker_(std::bind_front(&Telemetry::Run, this)) {}

std::vector<NamedService> Telemetry::Services() {
  std::vector<NamedService> services = instruments_->NodeServices();
  services.push_back(
      {std::make_shared<Service>(hub_, *instruments_), tpb::Telemetry::service_full_name()});
  return services;
}

void Telemetry::Run(const std::stop_token& stop) {
  std::weak_ptr<const Snapshot> before;
  for (int waited = 0; Pause(1s, stop);) {
    // The cold start is over once nothing has changed for a second.
    if (waited++ < kLongestColdStartTicks) {
      const auto now = hub_.snapshot();
      if (std::exchange(before, now).lock() != now || now->accelerators.empty()) continue;
    }
    waited = kLongestColdStartTicks;
    instruments_->Tick();
    FollowLinks();
  }
}

// Reports planned links whose probes were answered. Reading the hub also passes it the latest
// snapshot, so that it notices a link that fails between two samples.
void Telemetry::FollowLinks() {
  const std::shared_ptr<const Snapshot> latest = hub_.snapshot();
  if (std::exchange(followed_, latest).lock() == latest && !has_planned_links_) return;
  has_planned_links_ = false;
  hub_.Read([this](const Snapshot& snapshot, const LinkWindow& window, Time now) {
    for (const auto& [id, view] : snapshot.accelerators) {
      if (view->unchecked_links == 0) continue;
      has_planned_links_ = true;
      ConfirmPlannedLinks(*view, window, now);
    }
  });
}

void Telemetry::ConfirmPlannedLinks(const AcceleratorView& view, const LinkWindow& window,
                                    Time now) {
  for (size_t port = 0; port < view.links.size(); ++port) {
    if (view.links[port].source != LinkSource::kPlan) continue;
    const ProbeCount probes = window.Read(view.id, port, now).probes_from;
    if (probes.sent > probes.lost) manager_.LinkProbed(view.id, port);
  }
}

}  // namespace ualink
