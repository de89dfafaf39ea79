// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/measurement.h"

namespace ualink {

// One accelerator's part in a checked all-reduce. It holds a window for as long as it lives.
class AllReduceMember {
 public:
  virtual ~AllReduceMember() = default;

  // What the member before it needs to reach it. Opaque to everybody else.
  virtual std::string handle() const = 0;
  // Returns the time spent reducing, without filling and checking. Ends soon after `give_up`.
  virtual absl::StatusOr<std::chrono::nanoseconds> Run(const std::string& next_handle,
                                                       uint32_t rounds,
                                                       const std::atomic<bool>& give_up) = 0;
};

// An accelerator's position in an all-reduce, and the size of the job.
struct AllReducePosition {
  AcceleratorId accelerator;
  VpodId vpod;
  size_t index = 0;
  size_t members = 0;
  uint64_t bytes = 0;
};

// What a back end can measure. Calls come from several threads, and each ends within seconds.
class Instruments {
 public:
  virtual ~Instruments() = default;

  // By port.
  virtual absl::StatusOr<std::vector<FrameCounts>> ReadCounters(const std::string& guid) = 0;
  // Leaves out what the devices do not measure. One thread at a time calls it.
  virtual absl::StatusOr<AcceleratorHealth> ReadHealth(const std::string& guid) = 0;
  // How many paths Ping probes in parallel. A caller that must stay responsive passes no more at
  // once.
  virtual size_t PathsPingedAtOnce() const { return kMaxPathsInPing; }
  // Sends `count` probes on each of at most kMaxPathsInPing paths, and fills in the results.
  // Waits for the last answers until `timeout`, if the device lets us choose.
  virtual absl::Status Ping(const std::string& guid, std::span<PathProbe> paths, uint32_t count,
                            Duration timeout) = 0;
  // Fails unless the accelerator is in the position's vPod.
  virtual absl::StatusOr<std::unique_ptr<AllReduceMember>> JoinAllReduce(
      const AllReducePosition& position) = 0;

  static constexpr size_t kMaxPathsInPing = 256;
};

}  // namespace ualink
