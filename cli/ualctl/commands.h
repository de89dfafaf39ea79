// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/status.h"
#include "cli/ualctl/client.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/printer.h"

namespace ualink::ctl {

// A command that runs out of time prints what it last knew, if anything, and gives a
// DeadlineExceededError that says what is pending or unknown.
absl::Status Run(const Command& command, Client& client, Printer& printer);

}  // namespace ualink::ctl
