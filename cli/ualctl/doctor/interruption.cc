// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/interruption.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <tuple>

namespace ualink::ctl {
namespace {

std::atomic<bool> interrupted = false;

void OnSignal(int) {
  constexpr std::string_view kNotice = "ualctl: interrupted; cleaning up after this step\n";
  const int saved = errno;
  interrupted = true;
  std::ignore = write(STDERR_FILENO, kNotice.data(), kNotice.size());
  errno = saved;
}

}  // namespace

void DeferInterruption() {
  struct sigaction action = {};
  action.sa_handler = OnSignal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Under nohup, a lost terminal is no reason to stop.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

absl::Status CheckInterruption() {
  return interrupted ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace ualink::ctl
