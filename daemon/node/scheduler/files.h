// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/status/status.h"
#include "daemon/node/scheduler/formats.h"

namespace ualink {

struct SchedulerPaths {
  // An empty path turns its file off. The CDI directory is created if it is missing. The NFD one is
  // not: its presence marks a Kubernetes node.
  std::filesystem::path nfd_directory;
  std::filesystem::path cdi_directory;
  std::filesystem::path sysfs_class = "/sys/class/ualink";
};

// Replaces each file in one step, and only if it differs. One's failure does not stop the other.
absl::Status WriteSchedulerFiles(const SchedulerPaths& paths, const NodeFacts& node);

// Runs WriteSchedulerFiles on a thread of its own: at each change, and periodically to restore lost
// files. The files outlive this object, as the accelerators do.
class SchedulerFiles {
 public:
  explicit SchedulerFiles(SchedulerPaths paths);

  void Update(NodeFacts node);

 private:
  void Run(const std::stop_token& stop);

  const SchedulerPaths paths_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<NodeFacts> node_;
  std::jthread thread_;
};

}  // namespace ualink
