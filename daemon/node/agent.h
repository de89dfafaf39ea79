// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/common/lldp.h"
#include "daemon/node/backend.h"
#include "daemon/node/config.h"

namespace ualink {

// Keeps a session with the manager: reports the back end's accelerators, and hands it what the
// manager wants. Every method but Run may be called from any thread.
class Agent {
 public:
  explicit Agent(NodeConfig config) : config_(std::move(config)) {}

  // Dials the managers in turn until Stop.
  void Run(Backend& backend);
  void Stop();

  void OnDevicesChanged();
  void OnLldp(const LldpState& state);

 private:
  class Session;

  // False if Stop came first.
  bool WaitFor(std::chrono::milliseconds timeout, const std::function<bool()>& done);
  void Change(const std::function<void()>& change);

  const NodeConfig config_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<LldpState> lldp_;
  bool unreported_ = false;
  bool stopping_ = false;
  std::function<void()> cancel_session_;
};

}  // namespace ualink
