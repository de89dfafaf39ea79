// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the telemetry needs of a rack, be it real or simulated.

#include <chrono>
#include <functional>

#include "absl/status/statusor.h"
#include "common/net/rpc/server.h"
#include "common/net/telemetry_codec.h"

namespace ualink {

// When to stop waiting for a node: at the deadline, or once the caller has gone.
struct WaitLimit {
  std::chrono::steady_clock::time_point deadline;
  std::function<bool()> cancelled;
};

// Runs a measurement on a node on request, such as a ping.
class NodeTasks {
 public:
  virtual ~NodeTasks() = default;

  // Gives the task its ID, and waits for the result. An error, the node's own included, is a phrase
  // that does not name the node. Any thread may call this.
  virtual absl::StatusOr<tpb::TaskResult> RunTask(NodeSlot node, tpb::Task task,
                                                  const WaitLimit& limit) = 0;
};

// Feeds samples to the TelemetryHub.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  // Called each second, from one thread, once the cold start is over.
  virtual void Tick() = 0;
};

// Both, for a whole rack.
class Instruments : public NodeTasks, public CounterSource {
 public:
  // The gRPC services that node agents dial, if there are real agents.
  virtual std::vector<NamedService> NodeServices() { return {}; }
};

}  // namespace ualink
