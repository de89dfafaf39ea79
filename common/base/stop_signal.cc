// SPDX-License-Identifier: Apache-2.0
#include "common/base/stop_signal.h"

#include <poll.h>

#include <cerrno>
#include <csignal>

#include "common/base/process.h"

namespace ualink {

StopSignal::StopSignal() : fd_(RedirectSignals({SIGTERM, SIGINT})) {
  std::signal(SIGPIPE, SIG_IGN);
}

void StopSignal::Wait() const { WaitFor(std::chrono::milliseconds(-1)); }

bool StopSignal::WaitFor(std::chrono::milliseconds timeout) const {
  pollfd readable = {.fd = fd_.get(), .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(timeout.count()))) > 0;
}

}  // namespace ualink
