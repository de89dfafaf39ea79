// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "daemon/manager/core/manager.h"
#include "daemon/manager/doctor/finding_tracker.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink::doctor {

// Runs the doctor unasked, on a thread of its own, and gives the manager the findings that last.
// A diagnosis reads every link, so on a quiet rack it makes few.
class Monitor {
 public:
  Monitor(Manager& manager, TelemetryHub& hub, NodeTasks& nodes);

 private:
  void Run(const std::stop_token& stop);
  void Examine(const std::stop_token& stop);

  Manager& manager_;
  TelemetryHub& hub_;
  NodeTasks& nodes_;
  FindingTracker tracker_;
  std::jthread thread_;
};

}  // namespace ualink::doctor
