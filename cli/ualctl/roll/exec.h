// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>

#include "cli/ualctl/roll/part.h"

// The operator's command.
namespace ualink::ctl {

// Starts `command` in /bin/sh. Devices choose their own names, so those reach it only in the
// environment. It has no input, and its output goes to standard error.
absl::StatusOr<pid_t> StartRollCommand(const std::string& command, const std::string& domain,
                                       const PartState& state, const Target& rack);

// Waits for it to end; it is an error unless it exits 0. At the deadline that is a
// DeadlineExceededError, and it runs on: killing a firmware update could ruin the part.
absl::Status AwaitRollCommand(pid_t process, absl::Time deadline);

}  // namespace ualink::ctl
