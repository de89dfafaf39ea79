// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fcntl.h>
#include <sched.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/unique_fd.h"

// Runs programs in the network namespaces of the lab.
namespace ualink::lab {

using Command = std::vector<std::string>;

// Runs `work` with this thread in a named network namespace. An empty name is the current one.
inline absl::Status InNamespace(const std::string& name,
                                const std::function<absl::Status()>& work) {
  if (name.empty()) return work();
  UniqueFd home(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  UniqueFd there(open(("/run/netns/" + name).c_str(), O_RDONLY | O_CLOEXEC));
  if (!there.valid() || setns(there.get(), CLONE_NEWNET) != 0) {
    return absl::ErrnoToStatus(errno, "cannot enter network namespace " + name);
  }
  absl::Status status = work();
  setns(home.get(), CLONE_NEWNET);
  return status;
}

// Runs a program, and fails unless it exits with 0.
absl::Status RunToEnd(const Command& command);

// Lines for `ip -batch` or `tc -batch`, by namespace: starting a process is slow in emulation.
class Batch {
 public:
  explicit Batch(std::string tool) : tool_(std::move(tool)) {}

  void Add(const std::string& name_space, const std::string& line);
  absl::Status Run();

 private:
  std::string tool_;
  std::map<std::string, std::string> scripts_;
};

// A background process, known by the files NAME.pid and NAME.log in a directory.
class Daemon {
 public:
  Daemon(const std::filesystem::path& directory, std::string name_space, Command command);

  bool IsRunning() const;
  // If it runs already, only thaws it.
  absl::Status Start() const;
  // Stops it with SIGSTOP, or lets it go on.
  void Freeze(bool frozen) const;
  // Signals its process group, and returns once it is gone.
  absl::Status Stop(int signal) const;

  const std::string& log_path() const { return log_path_; }

 private:
  std::string name_space_;
  Command command_;
  std::string pid_path_;
  std::string log_path_;
};

}  // namespace ualink::lab
