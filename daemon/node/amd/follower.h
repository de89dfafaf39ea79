// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "common/base/wakeup.h"
#include "daemon/node/amd/device.h"

namespace ualink::amd {

// Keeps a report of one device up to date from a thread of its own, so that nobody who only wants
// the report waits for the driver. For any thread.
class Follower {
 public:
  struct Report {
    // An error while the device cannot be read. That includes while a write is stuck in the driver
    // and may yet land, so the manager takes nothing about it as confirmed.
    absl::StatusOr<node::v1::Accelerator> accelerator;
    Ifoe::Shape shape;  // The last that was known.
  };

  Follower(const NodeConfig& node, uint32_t index, std::function<void()> on_change);
  ~Follower();

  void AwaitFirstScan(std::chrono::steady_clock::time_point deadline) const;
  std::shared_ptr<const Report> report() const;
  absl::Status Configure(const node::v1::Configure& request);

 private:
  void Run();
  void Publish(absl::StatusOr<node::v1::Accelerator> accelerator);

  const std::string guid_;
  const std::function<void()> on_change_;

  std::mutex device_mutex_;
  Device device_;

  mutable std::mutex report_mutex_;
  mutable std::condition_variable reported_;
  std::shared_ptr<const Report> report_;

  Wakeup stop_;
  std::thread thread_;
};

}  // namespace ualink::amd
