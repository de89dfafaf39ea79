// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <algorithm>

#include "cli/ualctl/arguments.h"

namespace ualink::ctl {
namespace {

std::vector<Family::Declare>& Families() {
  static std::vector<Family::Declare> families;
  return families;
}

}  // namespace

std::string Arguments::Text(const std::string& name) const {
  return Given(name) ? Texts(name).back() : "";
}

const std::vector<std::string>& Arguments::Texts(const std::string& name) const {
  static const std::vector<std::string> none;
  const auto found = texts_.find(name);
  return found == texts_.end() ? none : found->second;
}

absl::StatusOr<uint32_t> Arguments::Number(const std::string& name, uint32_t fallback,
                                           uint32_t lowest) const {
  if (!Given(name)) return fallback;
  return ParseNumber(name, Text(name), lowest);
}

Family::Family(Declare declare) { Families().push_back(declare); }

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    for (const Family::Declare declare : Families()) {
      for (Command& command : declare()) all.push_back(std::move(command));
    }
    std::ranges::sort(all, {}, &Command::words);
    return all;
  }();
  return commands;
}

}  // namespace ualink::ctl
