// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>

#include "daemon/manager/core/manager.h"
#include "sim/simulated_rack.h"

namespace ualink {

// Stands a simulated rack behind a manager, in place of the agents. Its devices answer at once.
// It has to outlive the manager.
class Simulator {
 public:
  explicit Simulator(const Rack& rack) : devices_(rack) {}

  static Settings SettingsOf(const Rack& rack);
  SwitchDialer dialer();
  // A node dials again whenever the manager closes its session.
  void ConnectNodes(Manager& manager);

  // No device changes during the call.
  void WithDevices(const std::function<void(const SimulatedRack&)>& use) {
    const std::lock_guard lock(mutex_);
    use(devices_);
  }

 private:
  class Node;
  class Switch;

  std::future<absl::Status> Dial(Manager& manager, int node);

  std::mutex mutex_;
  SimulatedRack devices_;
};

}  // namespace ualink
