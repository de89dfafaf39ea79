// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "common/domain/measurement.h"
#include "daemon/node/amd/bounded_calls.h"
#include "daemon/node/amd/ifoe.h"

namespace ualink::amd {

// One device's counters and pings, through its character device. They have calls of their own, so
// that no configuration waits behind a ping. For any thread.
class Meter {
 public:
  Meter(std::string pci_address, std::chrono::seconds timeout)
      : pci_address_(std::move(pci_address)), calls_(timeout) {}

  // `device` is the driver's number for it.
  absl::StatusOr<std::map<PortNumber, FrameCounts>> ReadCounters(uint32_t device);
  absl::StatusOr<std::map<PortNumber, PortHealth>> ReadFec(uint32_t device);
  // Fills in the path's result.
  absl::Status Ping(uint32_t device, PortNumber port, uint32_t count, PathProbe& path);

 private:
  class File;

  absl::Status Open(uint32_t device);
  template <typename Result>
  absl::StatusOr<std::map<PortNumber, Result>> Read(uint32_t device, int category,
                                                    Result (*parse)(std::span<const ifoe_counter>));

  const std::string pci_address_;
  std::mutex mutex_;
  BoundedCalls calls_;
  std::shared_ptr<File> file_;  // Opened again after any failure.
};

}  // namespace ualink::amd
