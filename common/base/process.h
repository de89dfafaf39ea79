// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink {

struct SpawnOptions {
  // The descriptors that become the child's standard streams. With -1 it inherits ours.
  int input = -1;
  int output = -1;
  int error = -1;
  // Gives the child a session of its own, and no other descriptor of ours.
  bool detach = false;
};

// Starts a program, which is looked up in PATH. The caller must reap it.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, const SpawnOptions& options = {});

}  // namespace ualink
