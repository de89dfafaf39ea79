// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/manager/core/manager.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

// How a LeaderSession reaches the rack's devices. main() chooses between the real ones
// (real_devices.h) and simulated ones (simulated/simulator.h). It outlives the session's Manager.
class DeviceBackend {
 public:
  virtual ~DeviceBackend() = default;

  virtual bool simulated() const = 0;
  virtual SwitchDialer dialer() = 0;
  virtual std::unique_ptr<Instruments> MakeInstruments(TelemetryHub& hub) = 0;
  // Called once the manager runs, for nodes that do not dial in by themselves.
  virtual void ConnectNodes(Manager& /*manager*/) {}
};

}  // namespace ualink
