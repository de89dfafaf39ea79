// SPDX-License-Identifier: Apache-2.0
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "cli/ualctl/commands.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"

namespace ualink::ctl {
namespace {

enum ExitCode { kDone = 0, kFailed = 1, kUsage = 2, kTimedOut = 3 };

ExitCode ToExitCode(const absl::Status& status) {
  if (status.ok()) return kDone;
  if (absl::IsInvalidArgument(status)) return kUsage;
  return absl::IsDeadlineExceeded(status) ? kTimedOut : kFailed;
}

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Terminal StandardOutput() {
  Terminal terminal;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return terminal;
  if (size.ws_col > 0) terminal.width = size.ws_col;  // a serial console does not know its size
  terminal.colour = Environment("NO_COLOR").empty() && Environment("TERM") != "dumb";
  return terminal;
}

absl::Status Main(const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(const Invocation invocation, ParseCommandLine(words));
  if (!invocation.help.empty()) {
    std::cout << invocation.help;
    return absl::OkStatus();
  }
  Client client(invocation.server, invocation.timeout);
  Printer printer(std::cout, invocation.format, StandardOutput());
  return Run(invocation.command, client, printer);
}

}  // namespace
}  // namespace ualink::ctl

int main(int argc, char** argv) {
  absl::Status status = ualink::ctl::Main({argv + 1, argv + argc});
  if (!std::cout.flush()) {
    status.Update(absl::DataLossError("the command ran, but its output could not be written"));
  }
  if (!status.ok()) std::cerr << ualink::Printable(fmt::format("ualctl: {}", status)) + '\n';
  return ualink::ctl::ToExitCode(status);
}
