// SPDX-License-Identifier: Apache-2.0
#include "common/base/reload_signal.h"

#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/wakeup.h"

namespace ualink {

ReloadSignal::ReloadSignal() : fd_(RedirectSignals({SIGHUP}, SFD_NONBLOCK)) {}

std::jthread ReloadSignal::OnEach(std::function<void()> reload) const {
  return std::jthread([fd = fd_.get(), reload = std::move(reload)](const std::stop_token& stop) {
    const Wakeup stopped;
    const std::stop_callback wake(stop, [&] { stopped.Signal(); });
    while (!stop.stop_requested()) {
      std::array<pollfd, 2> fds = {pollfd{fd, POLLIN}, pollfd{stopped.fd(), POLLIN}};
      poll(fds.data(), fds.size(), -1);
      if (signalfd_siginfo signal{}; read(fd, &signal, sizeof signal) > 0) reload();
    }
  });
}

void LogNothingToReload() {
  LogInfo(
      "SIGHUP changes nothing: TLS files count as they change, and other settings after a restart");
}

}  // namespace ualink
