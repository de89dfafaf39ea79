// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/ualctl/command.h"

namespace ualink::ctl {

struct Invocation {
  std::string help;  // from --help or --version: print it, and do nothing else
  const Command* command = nullptr;
  Arguments arguments;  // with the global options
  absl::Duration timeout;
  std::string format;
};

// `words` lacks the program's name.
absl::StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& words);

Result RunCommandLine(const std::vector<std::string>& words, std::ostream& out, Terminal terminal);

}  // namespace ualink::ctl
