// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>

#include "daemon/manager/ha/device_backend.h"
#include "sim/simulated_rack.h"

namespace ualink {

// The devices of `ualfmd --simulate`: a simulated rack in the same process, which answers at once.
class Simulator final : public DeviceBackend {
 public:
  explicit Simulator(const Rack& rack) : devices_(rack) {}

  static Settings SettingsOf(const Rack& rack);
  bool simulated() const override { return true; }
  SwitchDialer dialer() override;
  std::unique_ptr<Instruments> MakeInstruments(TelemetryHub& hub) override;
  // A node dials again whenever the manager closes its session.
  void ConnectNodes(Manager& manager) override;

 private:
  class Node;
  class Switch;

  std::future<absl::Status> Dial(Manager& manager, int node);

  std::mutex mutex_;
  SimulatedRack devices_;
};

}  // namespace ualink
