// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>

#include "common/base/unique_fd.h"
#include "daemon/node/agent/bus_handles.h"

namespace ualink {

// Must return within `timeout`.
using ShutdownAnnouncer =
    std::function<void(bool shutting_down, std::chrono::milliseconds timeout)>;

// Holds a delay lock of logind's, so that a shutdown waits until it has been announced. Works as
// the bus is processed, and takes the lock whenever logind appears.
class ShutdownLock {
 public:
  ShutdownLock(sd_bus* bus, ShutdownAnnouncer announce);
  ShutdownLock(const ShutdownLock&) = delete;

 private:
  void Take();
  static int OnLock(sd_bus_message* reply, void* self, sd_bus_error* error);
  static int OnShutdown(sd_bus_message* signal, void* self, sd_bus_error* error);
  static int OnNewLogind(sd_bus_message* signal, void* self, sd_bus_error* error);

  sd_bus* const bus_;
  const ShutdownAnnouncer announce_;
  BusSlot shutdowns_;
  BusSlot loginds_;
  BusSlot call_;
  UniqueFd lock_;
};

}  // namespace ualink
