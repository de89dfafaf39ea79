// SPDX-License-Identifier: Apache-2.0
#include "daemon/common/supervision.h"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>

#include "daemon/common/text.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kLongestPeriod = 2s;
constexpr std::chrono::milliseconds kPatience = 5s;

std::chrono::milliseconds Period() {
  uint64_t watchdog_us = 0;
  if (sd_watchdog_enabled(0, &watchdog_us) <= 0) return kLongestPeriod;
  return std::clamp(std::chrono::milliseconds(watchdog_us / 4000), 1ms, kLongestPeriod);
}

}  // namespace

void SuperviseUntil(const StopSignal& stop, const Vitals& vitals) {
  if (std::getenv("NOTIFY_SOCKET") == nullptr) return stop.Wait();
  const std::chrono::milliseconds period = Period();
  bool ready = false;
  do {
    if (vitals.responds(kPatience)) {
      sd_notifyf(0, "%sWATCHDOG=1\nSTATUS=%s", ready ? "" : "READY=1\n",
                 Printable(vitals.status()).c_str());
      ready = true;
    } else {
      sd_notify(0, "STATUS=the event loop does not respond");
    }
  } while (!stop.WaitFor(period));
  sd_notify(0, "STOPPING=1\nSTATUS=stopping; traffic goes on");
}

}  // namespace ualink
