// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/status.h"

namespace ualink::ctl {

// For a command that has to clean up. From now on the first SIGINT, SIGTERM or SIGHUP is only
// noted, and a reader that goes away is ignored. The same signal again ends the program.
void DeferInterruption();

// A CancelledError once such a signal has come.
absl::Status CheckInterruption();

}  // namespace ualink::ctl
