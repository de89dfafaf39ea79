// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

#include "common/base/unique_fd.h"

namespace ualink {

// Turns SIGTERM and SIGINT into something to wait for, and ignores SIGPIPE. Make it before any
// thread starts, since threads inherit the signal mask.
class StopSignal {
 public:
  StopSignal();

  void Wait() const;
  // True if a signal has come within `timeout`.
  bool WaitFor(std::chrono::milliseconds timeout) const;

 private:
  UniqueFd fd_;
};

}  // namespace ualink
