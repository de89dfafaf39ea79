// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "common/base/stop_signal.h"

namespace ualink {

// How a daemon is doing.
struct HealthCheck {
  // Whether its event loop comes round within this time.
  std::function<bool(std::chrono::milliseconds)> responds;
  // One line for `systemctl status`.
  std::function<std::string()> status;
};

// Returns once a signal has come. Until then it tells systemd, if that listens, that the daemon is
// ready and how it is doing, and feeds the watchdog: all of it only while the loop responds.
void SuperviseUntil(const StopSignal& stop, const HealthCheck& vitals);

}  // namespace ualink
