// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <chrono>
#include <system_error>

#include "common/base/unique_fd.h"

namespace ualink {

// Lets one thread end another's poll(). It stays readable until it is cleared.
class Wakeup {
 public:
  Wakeup() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_.valid()) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  int fd() const { return fd_.get(); }
  void Signal() const { eventfd_write(fd(), 1); }
  void Clear() const {
    eventfd_t count;
    eventfd_read(fd(), &count);
  }
  // True if it is signalled within `timeout`.
  bool WaitFor(std::chrono::milliseconds timeout) const {
    pollfd readable = {.fd = fd(), .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(timeout.count()))) > 0;
  }

 private:
  UniqueFd fd_;
};

}  // namespace ualink
