// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/introspection.h"

#include <google/protobuf/message.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "cli/ualctl/choose_racks.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/command_tree.h"
#include "cli/ualctl/messages.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

using Words = std::vector<std::string>;

constexpr absl::Duration kLongestLookUp = absl::Seconds(2);

// Where a half-typed line has got to.
struct Position {
  const Command* command = &Root();
  const Option* awaiting_value = nullptr;
  size_t positionals = 0;
  Arguments arguments;
};

const Option* FindOption(const Command& command, const std::string& name) {
  for (const Command* owner : {&command, &Root()}) {
    for (const Option& option : owner->options) {
      if (std::ranges::count(Names(option), name) > 0) return &option;
    }
  }
  return nullptr;
}

void Advance(Position& at, const std::string& word) {
  if (at.awaiting_value != nullptr) {
    at.arguments.Add(Names(*std::exchange(at.awaiting_value, nullptr)).back(), word);
  } else if (word.starts_with('-')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
    const Option* option = FindOption(*at.command, parts.first);
    if (option == nullptr) return;
    if (option->value.empty() || word != parts.first) {
      at.arguments.Add(Names(*option).back(), parts.second);
    } else {
      at.awaiting_value = option;
    }
  } else {
    for (const Command* child : Children(*at.command)) {
      if (word != LastWord(*child) && std::ranges::count(child->aliases, word) == 0) continue;
      at.command = child;
      return;
    }
    ++at.positionals;
  }
}

Words ContextNames() {
  const Contexts contexts = ReadContexts().value_or(Contexts());
  Words names;
  for (const RackContext& rack : contexts.racks) names.push_back(rack.name);
  return names;
}

Words LiveNames(Offer offer, const Arguments& arguments) {
  if (offer == Offer::kContexts) return ContextNames();
  static const std::map<Offer, std::string> lists = {{Offer::kVpods, "ListVpods"},
                                                     {Offer::kNodes, "ListNodes"},
                                                     {Offer::kSwitches, "ListSwitches"},
                                                     {Offer::kTrays, "ListTrays"},
                                                     {Offer::kTenants, "ListTenants"}};
  const absl::StatusOr<std::vector<Target>> racks = ChooseRacks(arguments);
  if (!racks.ok() || !lists.contains(offer)) return {};
  const auto request = NewMessage(lists.at(offer) + "Request");
  const auto all = NewMessage(lists.at(offer) + "Response");
  if (!Client(racks->front(), kLongestLookUp).ListAll(*request, *all).ok()) return {};
  Words names;
  const Record fields = ToRecord(*all);
  for (const Record& item : fields.front()) names.push_back(item.at("name"));
  // They go into a shell's command line.
  std::erase_if(names, [](const std::string& name) { return !IsValidName(name); });
  return names;
}

const Option* NextPositional(const Position& at) {
  size_t index = 0;
  for (const Option& option : at.command->options) {
    if (IsPositional(option) && (index++ == at.positionals || option.repeated)) return &option;
  }
  return nullptr;
}

Words OptionNames(const Command& command) {
  Words names = {"--help"};
  for (const Command* owner : {&command, &Root()}) {
    for (const Option& option : owner->options) {
      if (!IsPositional(option)) names.push_back(Names(option).back());
    }
    if (&command == &Root()) break;
  }
  return names;
}

Record Describe(const Command& command) {
  Record options = Record::array();
  for (const Option& option : command.options) {
    options.push_back({{"name", option.name},
                       {"value", option.value},
                       {"help", option.help},
                       {"choices", option.choices}});
  }
  const Words words = absl::StrSplit(command.words + " --help", ' ', absl::SkipEmpty());
  return {{"command", command.words},
          {"help", command.help},
          {"options", options},
          {"examples", Examples(command)},
          {"text", ParseCommandLine(words).value().help}};
}

}  // namespace

Words Complete(Words words) {
  if (words.empty()) words.emplace_back();
  Position at;
  for (size_t i = 0; i + 1 < words.size(); ++i) Advance(at, words[i]);
  const std::string& typed = words.back();

  Words candidates;
  const Option* option = at.awaiting_value != nullptr ? at.awaiting_value : NextPositional(at);
  if (at.awaiting_value == nullptr && typed.starts_with('-')) {
    candidates = OptionNames(*at.command);
  } else if (option == nullptr) {
    for (const Command* child : Children(*at.command)) {
      if (at.positionals == 0) candidates.push_back(LastWord(*child));
    }
  } else if (option->offer == Offer::kFiles) {
    return {":files"};
  } else if (option == FindOption(Root(), "--output")) {
    candidates = Formats(*at.command);
  } else {
    candidates = option->choices.empty() ? LiveNames(option->offer, at.arguments) : option->choices;
  }
  std::erase_if(candidates, [&](const std::string& word) { return !word.starts_with(typed); });
  return candidates;
}

std::string DescribeCommands() {
  Record all = Record::array({Describe(Root())});
  for (const Command& command : AllCommands()) all.push_back(Describe(command));
  return all.dump(2);
}

}  // namespace ualink::ctl
