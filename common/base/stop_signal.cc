// SPDX-License-Identifier: Apache-2.0
#include "common/base/stop_signal.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace ualink {

StopSignal::StopSignal() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  fd_ = UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd_.valid()) throw std::system_error(errno, std::generic_category(), "signalfd");
}

void StopSignal::Wait() const { WaitFor(std::chrono::milliseconds(-1)); }

bool StopSignal::WaitFor(std::chrono::milliseconds timeout) const {
  pollfd readable = {.fd = fd_.get(), .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(timeout.count()))) > 0;
}

}  // namespace ualink
