// SPDX-License-Identifier: Apache-2.0
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "cli/ualctl/choose_racks.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/introspection.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

Exit ToExit(const Result& result) {
  if (result.ok()) return *result;
  if (absl::IsInvalidArgument(result.status())) return Exit::kUsage;
  return absl::IsDeadlineExceeded(result.status()) ? Exit::kTimedOut : Exit::kFailed;
}

Terminal StandardOutput() {
  Terminal terminal;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return terminal;
  if (size.ws_col > 0) terminal.width = size.ws_col;  // a serial console does not know its size
  terminal.colour = Environment("NO_COLOR").empty() && Environment("TERM") != "dumb";
  return terminal;
}

Result Main(const std::vector<std::string>& words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "__complete") {
    for (const std::string& word : Complete({words.begin() + 1, words.end()})) {
      std::cout << word << '\n';
    }
  } else if (first == "__help") {
    std::cout << DescribeCommands() << '\n';
  } else {
    return RunCommandLine(words, std::cout, StandardOutput());
  }
  return Exit::kDone;
}

}  // namespace
}  // namespace ualink::ctl

int main(int argc, char** argv) {
  ualink::ctl::Result result = ualink::ctl::Main({argv + 1, argv + argc});
  if (!std::cout.flush() && result.ok()) {
    result = absl::DataLossError("the command ran, but its output could not be written");
  }
  if (!result.ok()) {
    std::cerr << ualink::Printable(fmt::format("ualctl: {}", result.status())) + '\n';
  }
  return static_cast<int>(ualink::ctl::ToExit(result));
}
