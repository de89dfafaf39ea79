// SPDX-License-Identifier: Apache-2.0
#include "common/base/supervision.h"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/text.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kLongestPeriod = 2s;
constexpr std::chrono::milliseconds kMaxResponseTimeout = 15s;

// A quarter of the watchdog's time, so that one slow turn of the loop does not end the daemon.
std::chrono::milliseconds ResponseTimeout() {
  uint64_t watchdog_us = 0;
  if (sd_watchdog_enabled(0, &watchdog_us) <= 0) return kMaxResponseTimeout;
  return std::clamp(std::chrono::milliseconds(watchdog_us / 4000), 1ms, kMaxResponseTimeout);
}

}  // namespace

void SuperviseUntil(const StopSignal& stop, const HealthCheck& health) {
  if (std::getenv("NOTIFY_SOCKET") == nullptr) return stop.Wait();
  const std::chrono::milliseconds timeout = ResponseTimeout();
  bool ready = false;
  do {
    if (health.responds(timeout)) {
      sd_notifyf(0, "%sWATCHDOG=1\nSTATUS=%s", ready ? "" : "READY=1\n",
                 Printable(health.status()).c_str());
      ready = true;
    } else {
      sd_notify(0, "STATUS=the event loop does not respond");
    }
  } while (!stop.WaitFor(std::min(timeout, kLongestPeriod)));
  sd_notify(0, "STOPPING=1\nSTATUS=stopping; traffic goes on");
}

}  // namespace ualink
