// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/signals.h"

#include <atomic>
#include <csignal>

namespace ualink::perf {
namespace {

std::atomic<bool> stop_requested = false;

}  // namespace

void CatchSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int) { stop_requested = true; };
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);

  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

bool StopRequested() { return stop_requested.load(std::memory_order_relaxed); }

bool AwaitSignal() {
  sigset_t signals, before;
  sigemptyset(&signals);
  for (int signal : {SIGTERM, SIGINT, SIGUSR1}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  int signal = 0;
  if (!stop_requested) sigwait(&signals, &signal);
  if (signal != SIGUSR1) stop_requested = true;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return signal == SIGUSR1;
}

}  // namespace ualink::perf
