// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/roll/progress.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

bool IsRunning(pid_t process) {
  if (process == getpid() || (kill(process, 0) != 0 && errno != EPERM)) return false;
  // An orphan stays a zombie in a container that has no init.
  std::string stat;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), stat);
  return stat.find(") Z ") == std::string::npos;
}

}  // namespace

std::string RollProgress::ToReason() const {
  return fmt::format(
      "roll {}: command={} id={} revision={} links={} probed={}{}",
      processes.empty() ? "stopped" : "running", command_done ? "done" : "unfinished", id, revision,
      links, probed ? "yes" : "no",
      processes.empty() ? "" : fmt::format(" host={} pid={}", host, fmt::join(processes, ",")));
}

std::optional<RollProgress> RollProgress::FromReason(const std::string& reason) {
  std::map<std::string, std::string> fields;
  for (const absl::string_view word : absl::StrSplit(reason, ' ')) {
    fields.insert(
        std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1))));
  }
  RollProgress progress{.id = fields["id"],
                        .command_done = fields["command"] == "done",
                        .probed = fields["probed"] == "yes",
                        .host = fields["host"]};
  if (!absl::SimpleAtoi(fields["revision"], &progress.revision) ||
      !absl::SimpleAtoi(fields["links"], &progress.links)) {
    return std::nullopt;
  }
  for (const absl::string_view text : absl::StrSplit(fields["pid"], ',', absl::SkipEmpty())) {
    pid_t& process = progress.processes.emplace_back();
    if (!absl::SimpleAtoi(text, &process) || process <= 0) return std::nullopt;
  }
  // Whoever has added a word to the reason has made the drain their own.
  return progress.ToReason() == reason ? std::optional(progress) : std::nullopt;
}

std::optional<pid_t> RollProgress::LiveProcess() const {
  for (const pid_t process : processes) {
    if (IsRunning(process)) return process;
  }
  return std::nullopt;
}

}  // namespace ualink::ctl
