// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "common/base/stop_signal.h"

namespace ualink {

// The callbacks through which a daemon reports its health to systemd.
struct HealthCheck {
  // Whether its event loop completes an iteration within this time.
  std::function<bool(std::chrono::milliseconds)> responds;
  // One line for `systemctl status`.
  std::function<std::string()> status;
};

// Blocks until a stop signal. Under systemd it meanwhile reports readiness and status, and feeds
// the watchdog, but only while the event loop responds.
void SuperviseUntil(const StopSignal& stop, const HealthCheck& health);

}  // namespace ualink
