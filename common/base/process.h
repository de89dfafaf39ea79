// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"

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

// A TLS connection takes three descriptors, and the usual soft limit is 1,024.
void RaiseDescriptorLimit();

// Blocks the signals in this thread and those that it starts, and returns their signalfd.
UniqueFd RedirectSignals(std::initializer_list<int> signals, int flags = 0);

}  // namespace ualink
