// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "common/base/process.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace ualink::lab {
namespace {

absl::Status AwaitSuccess(pid_t pid, const std::string& what) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0) return absl::OkStatus();
  return absl::InternalError(what + " failed; its own message is above");
}

pid_t ReadPid(const std::string& path) {
  pid_t pid = 0;
  std::ifstream(path) >> pid;
  return pid;
}

// A process that nobody has reaped yet counts as gone.
bool EndsWithin(pid_t pid, int milliseconds) {
  UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd ended = {.fd = process.get(), .events = POLLIN};
  return !process.valid() || poll(&ended, 1, milliseconds) > 0;
}

}  // namespace

absl::Status RunToEnd(const Command& command) {
  ASSIGN_OR_RETURN(pid_t pid, Spawn(command));
  return AwaitSuccess(pid, command[0]);
}

void Batch::Add(const std::string& name_space, const std::string& line) {
  scripts_[name_space] += line + '\n';
}

absl::Status Batch::Run() {
  std::vector<pid_t> running;
  absl::Status status;
  for (const auto& entry : std::exchange(scripts_, {})) {
    status.Update(InNamespace(entry.first, [&] {
      const std::string& script = entry.second;
      UniqueFd input(memfd_create("batch", MFD_CLOEXEC));
      if (pwrite(input.get(), script.data(), script.size(), 0) != std::ssize(script)) {
        return absl::ErrnoToStatus(errno, "cannot write a batch");
      }
      absl::StatusOr<pid_t> pid = Spawn({tool_, "-batch", "-"}, {.input = input.get()});
      if (pid.ok()) running.push_back(*pid);
      return pid.status();
    }));
  }
  for (pid_t pid : running) status.Update(AwaitSuccess(pid, tool_));
  return status;
}

Daemon::Daemon(const std::filesystem::path& directory, std::string name_space, Command command)
    : name_space_(std::move(name_space)),
      command_(std::move(command)),
      pid_path_(directory / (command_[0] + ".pid")),
      log_path_(directory / (command_[0] + ".log")) {}

bool Daemon::IsRunning() const { return !EndsWithin(ReadPid(pid_path_), 0); }

void Daemon::Freeze(bool frozen) const {
  if (IsRunning()) kill(-ReadPid(pid_path_), frozen ? SIGSTOP : SIGCONT);
}

absl::Status Daemon::Start() const {
  Freeze(false);
  if (IsRunning()) return absl::OkStatus();
  UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  UniqueFd log(open(log_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!log.valid()) return absl::ErrnoToStatus(errno, log_path_);
  // The daemon inherits this policy, under which a thread that wakes lets the running one finish
  // its turn. Emulation forgets its address translations at every switch between processes.
  const sched_param no_priority = {};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  return InNamespace(name_space_, [&] {
    absl::StatusOr<pid_t> pid =
        Spawn(command_,
              {.input = nothing.get(), .output = log.get(), .error = log.get(), .detach = true});
    if (pid.ok()) std::ofstream(pid_path_) << *pid << '\n';
    return pid.status();
  });
}

absl::Status Daemon::Stop(int signal) const {
  constexpr int kStopTimeoutSeconds = 60;
  if (!IsRunning()) return absl::OkStatus();
  pid_t pid = ReadPid(pid_path_);
  kill(-pid, signal);
  Freeze(false);
  if (!EndsWithin(pid, kStopTimeoutSeconds * 1000)) {
    return absl::DeadlineExceededError(
        fmt::format("{} has not stopped in {} s; see {}, or use `uallab kill`", command_[0],
                    kStopTimeoutSeconds, log_path_));
  }
  std::filesystem::remove(pid_path_);
  return absl::OkStatus();
}

}  // namespace ualink::lab
