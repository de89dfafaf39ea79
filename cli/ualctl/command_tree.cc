// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command_tree.h"

#include "absl/strings/str_split.h"

namespace ualink::ctl {

const Command& Root() {
  static const Command root = {
      .help = "Shows and changes a UALink scale-up domain, through its manager.",
      .options = {{"--server", "ADDR", "unix:PATH, HOST:PORT or a list; also UALCTL_SERVER"},
                  {.name = "--context",
                   .value = "NAME",
                   .help = "The rack of that name; see ualctl context",
                   .offer = Offer::kContexts},
                  {"--all-contexts", "", "Every rack, for status, doctor, top, lists and more"},
                  {"-o,--output", "FORMAT", "table (the default) or json"},
                  {"--timeout", "SECONDS", "Give up after this long (default 30)"},
                  {.name = "--tls",
                   .value = "DIR",
                   .help = "Has ca.crt, tls.crt, tls.key; also from UALCTL_TLS",
                   .offer = Offer::kFiles},
                  {"--insecure", "", "Use TCP in plain text, and authenticate nobody"}},
      .examples = {"status", "link list --state down", "vpod create train --accels 0-7,12",
                   "-o json vpod show train", "doctor --all-contexts", "vpod create --help"},
  };
  return root;
}

std::vector<const Command*> Children(const Command& parent) {
  std::vector<const Command*> children;
  const std::string prefix = parent.words.empty() ? "" : parent.words + " ";
  for (const Command& command : AllCommands()) {
    if (command.words == prefix + LastWord(command)) children.push_back(&command);
  }
  return children;
}

std::string LastWord(const Command& command) {
  return command.words.substr(command.words.rfind(' ') + 1);
}

std::vector<std::string> Examples(const Command& command) {
  std::vector<std::string> examples = command.examples;
  if (!examples.empty()) return examples;
  for (const Command* verb : Children(command)) {
    if (!verb->examples.empty()) examples.push_back(verb->examples.front());
  }
  return examples;
}

std::vector<std::string> Formats(const Command& command) {
  std::vector<std::string> formats = {"table", "json"};
  formats.insert(formats.end(), command.formats.begin(), command.formats.end());
  return formats;
}

std::vector<std::string> Names(const Option& option) { return absl::StrSplit(option.name, ','); }

}  // namespace ualink::ctl
