// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "daemon/manager/core/manager.h"
#include "daemon/manager/history/link_hours.h"
#include "daemon/manager/telemetry/hub.h"

namespace ualink::history {

// A thread that follows the links' trouble, saves it, and erases the history that has expired.
// The manager's own thread archives the events.
class Recorder {
 public:
  Recorder(Manager& manager, TelemetryHub& telemetry);

  const LinkHours& links() const { return links_; }

 private:
  void Run(const std::stop_token& stop);
  void SaveLinks();
  void Expire();

  Manager& manager_;
  TelemetryHub& telemetry_;
  LinkHours links_;
  // By the manager's steady clock.
  Time next_save_;
  Time next_expiry_;
  size_t archived_at_expiry_ = 0;
  std::jthread thread_;
};

}  // namespace ualink::history
