// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/scheduler/files.h"

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "common/base/log.h"
#include "common/base/replace_file.h"

namespace ualink {
namespace {

namespace fs = std::filesystem;

constexpr auto kRepairInterval = std::chrono::seconds(30);

std::map<std::string, std::string> DevicesByGuid(const fs::path& sysfs_class) {
  std::map<std::string, std::string> devices;
  std::error_code error;
  for (fs::directory_iterator entry(sysfs_class, error), end; entry != end;
       entry.increment(error)) {
    std::string guid;
    if (std::ifstream(entry->path() / "guid") >> guid) {
      devices[guid] = "/dev" / entry->path().filename();
    }
  }
  return devices;
}

bool Holds(const fs::path& path, const std::string& text) {
  std::ostringstream present;
  present << std::ifstream(path).rdbuf();
  return present.str() == text;
}

// The unit can make writable only those directories that exist when it starts.
absl::Status Failure(int error, const char* verb, const fs::path& path) {
  const absl::Status cause =
      absl::ErrnoToStatus(error, fmt::format("cannot {} {}", verb, path.string()));
  const char* next_step =
      error == EROFS
          ? "restart ualnoded once the directory exists, or add it to the unit's ReadWritePaths="
          : "check nfd_directory and cdi_directory";
  return {cause.code(), fmt::format("{}; schedulers see an old state: {}", cause, next_step)};
}

absl::Status Replace(const fs::path& path, const std::string& text) {
  if (Holds(path, text)) return absl::OkStatus();
  const std::error_code error = ReplaceFile(path, text, {.mode = 0644});
  return error ? Failure(error.value(), "write", path) : absl::OkStatus();
}

}  // namespace

absl::Status WriteSchedulerFiles(const SchedulerPaths& paths, const NodeFacts& node) {
  absl::Status status;
  std::error_code ignored;  // the write that follows names the cause
  if (fs::is_directory(paths.nfd_directory, ignored)) {
    status = Replace(paths.nfd_directory / "ualink", FeatureFile(node));
  }
  if (paths.cdi_directory.empty()) return status;
  const fs::path path = paths.cdi_directory / "ualink.json";
  if (const auto text = CdiFile(node, DevicesByGuid(paths.sysfs_class))) {
    std::error_code error;
    fs::create_directories(paths.cdi_directory, error);
    status.Update(error.value() == EROFS ? Failure(EROFS, "write", path) : Replace(path, *text));
  } else if (fs::exists(path, ignored) && unlink(path.c_str()) != 0) {
    status.Update(Failure(errno, "remove", path));
  }
  return status;
}

SchedulerFiles::SchedulerFiles(SchedulerPaths paths)
    : paths_(std::move(paths)), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void SchedulerFiles::Update(NodeFacts node) {
  std::lock_guard lock(mutex_);
  node_ = std::move(node);
  changed_.notify_one();
}

void SchedulerFiles::Run(const std::stop_token& stop) {
  std::optional<NodeFacts> written;
  absl::Status last;
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, kRepairInterval, [&] { return node_ != written; });
      written = node_;
    }
    if (!written) continue;
    const absl::Status status = WriteSchedulerFiles(paths_, *written);
    if (!status.ok() && status != last) LogWarning("{}", status);
    last = status;
  }
}

}  // namespace ualink
