// SPDX-License-Identifier: Apache-2.0
#pragma once

// The calls of the public Telemetry service, without gRPC. None sets `simulated`.

#include <google/protobuf/util/time_util.h>

#include <map>

#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

absl::StatusOr<tpb::ListLinkCountersResponse> ListLinkCounters(
    TelemetryHub& hub, const tpb::ListLinkCountersRequest& request);

absl::StatusOr<tpb::ListHardwareResponse> ListHardware(TelemetryHub& hub,
                                                       const tpb::ListHardwareRequest& request);

absl::StatusOr<tpb::PingResponse> Ping(const Snapshot& snapshot, NodeTasks& nodes,
                                       const tpb::PingRequest& request, const WaitLimit& limit);

absl::StatusOr<tpb::ProbeVpodResponse> ProbeVpod(const Snapshot& snapshot, NodeTasks& nodes,
                                                 const tpb::ProbeVpodRequest& request,
                                                 const WaitLimit& limit);

absl::StatusOr<tpb::CheckAllReduceResponse> CheckAllReduce(
    const Snapshot& snapshot, NodeTasks& nodes, const tpb::CheckAllReduceRequest& request,
    const WaitLimit& limit);

// Helpers of the calls above.

// A vPod that is ready, and has two members or more.
absl::StatusOr<const VpodView*> FindVpodToCheck(const Snapshot& snapshot, const std::string& name);

using NodeAnswers = std::map<NodeSlot, absl::StatusOr<tpb::TaskResult>>;

// Asks all the nodes at once. `on_failure` is called from any thread, as soon as one fails.
NodeAnswers RunOnNodes(NodeTasks& nodes, const std::map<NodeSlot, tpb::Task>& tasks,
                       const WaitLimit& limit, const std::function<void()>& on_failure = nullptr);

// "NODE: reason" for each node that failed.
std::vector<std::string> Failures(const Snapshot& snapshot, const NodeAnswers& answers);

inline google::protobuf::Duration ToProto(std::chrono::microseconds time) {
  return google::protobuf::util::TimeUtil::MicrosecondsToDuration(time.count());
}

}  // namespace ualink
