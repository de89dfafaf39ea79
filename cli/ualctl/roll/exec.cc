// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/roll/exec.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "cli/ualctl/messages.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace ualink::ctl {
namespace {

// As UALCTL_TLS takes them.
std::string TlsPaths(const tls::Files& files) {
  if (files.crl_may_be_absent) return files.ca.substr(0, files.ca.rfind('/') + 1);
  return fmt::format("{},{},{}{}", files.ca, files.certificate, files.key,
                     files.crl.empty() ? "" : "," + files.crl);
}

}  // namespace

absl::StatusOr<pid_t> StartRollCommand(const std::string& command, const std::string& domain,
                                       const PartState& state, const Target& rack) {
  std::vector<std::string> switches;
  std::vector<std::string> addresses;
  for (const fabric::v1::Switch& device : state.switches) {
    switches.push_back(device.name());
    addresses.push_back(ParseAddress(device.address()).value_or(Address()).host);
  }
  // Whoever started ualctl may have ignored SIGCHLD, and the exit status would then be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const UniqueFd input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  return Spawn({"env", "--default-signal=PIPE", "UALINK_DOMAIN=" + domain,
                "UALINK_KIND=" + ToRecord(state.part).at("kind").get<std::string>(),
                "UALINK_PART=" + state.part.name(),
                fmt::format("UALINK_SWITCHES={}", fmt::join(switches, " ")),
                fmt::format("UALINK_ADDRESSES={}", fmt::join(addresses, " ")),
                // A ualctl within the command must not go to the current context's rack.
                "UALCTL_SERVER=" + rack.server(),
                "UALCTL_TLS=" + (rack.transport.tls ? TlsPaths(*rack.transport.tls) : ""),
                "/bin/sh", "-c", "--", command},
               {.input = input.get(), .output = STDERR_FILENO});
}

absl::Status AwaitRollCommand(pid_t process, absl::Time deadline) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(process, &status, WNOHANG)) == 0) {
    if (absl::Now() >= deadline) {
      return absl::DeadlineExceededError(
          fmt::format("timed out: the command still runs, as process {}", process));
    }
    absl::SleepFor(absl::Milliseconds(50));
  }
  if (ended < 0) return absl::ErrnoToStatus(errno, "cannot wait for the command");
  if (status == 0) return absl::OkStatus();
  return absl::AbortedError(
      WIFEXITED(status) ? fmt::format("the command exited with status {}", WEXITSTATUS(status))
                        : fmt::format("the command was ended by signal {}", WTERMSIG(status)));
}

}  // namespace ualink::ctl
