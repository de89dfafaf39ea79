// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace ualink::ctl {

// How far a roll has got with the part that it has drained. This is stored as the drain's reason,
// so every view shows it, and a roll that was killed can be resumed from any machine.
struct RollProgress {
  // Tells one roll from another: a hash of its command and its list of parts.
  std::string id;
  // The command has succeeded, and must not run again.
  bool command_done = false;
  // Of the latest event before the command.
  uint64_t revision = 0;
  // How many of the part's links worked before the drain, and whether probes could tell.
  uint32_t links = 0;
  bool probed = false;
  // Where ualctl and the command run. No process is left once the roll has stopped.
  std::string host;
  std::vector<pid_t> processes;

  // Nothing if the drain is not a roll's.
  static std::optional<RollProgress> FromReason(const std::string& reason);
  std::string ToReason() const;

  // One of `processes` that has not ended. Only its own host can tell.
  std::optional<pid_t> LiveProcess() const;
};

}  // namespace ualink::ctl
