// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/ualctl/arguments.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/common/version.h"
#include "daemon/fabric/id_list.h"

namespace ualink::ctl {
namespace {

// For each verb, how to turn what CLI11 collected into a command. CLI11 gives only text: it would
// read 010 as octal, and its messages name no next step.
using Verbs = std::map<const CLI::App*, std::function<absl::StatusOr<Command>(const CLI::App&)>>;

CLI::Option* AddOption(CLI::App& app, const std::string& name, const std::string& value_name,
                       const std::string& help) {
  return app.add_option(name, CLI::callback_t(), help)->type_name(value_name);
}

CLI::Option* AddFlag(CLI::App& app, const std::string& name, const std::string& help) {
  return app.add_flag(name, help);
}

CLI::Option* AddPositional(CLI::App& app, const std::string& name, const std::string& help) {
  return AddOption(app, name, "", help)->required();
}

bool Given(const CLI::App& app, const std::string& name) { return app.count(name) > 0; }

bool Flag(const CLI::App& app, const std::string& name) {
  return Given(app, name) && app.get_option(name)->as<bool>();
}

std::string Text(const CLI::App& app, const std::string& name) {
  return app.get_option(name)->as<std::string>();
}

const std::vector<std::string>& Texts(const CLI::App& app, const std::string& name) {
  return app.get_option(name)->results();
}

void SetExamples(CLI::App& app, const std::vector<std::string>& examples) {
  app.footer(fmt::format("Examples:\n  ualctl {}\n\n{}", fmt::join(examples, "\n  ualctl "),
                         app.get_parent() != nullptr
                             ? "See ualctl --help for --server, -o and --timeout."
                             : "Exit status: 0 done, 1 failed, 2 usage, 3 timed out (pending or "
                               "unknown)."));
}

CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& help,
                     const std::vector<std::string>& examples) {
  CLI::App& command = *parent.add_subcommand(name, help);
  SetExamples(command, examples);
  return command;
}

absl::StatusOr<Command> ReadStatus(const CLI::App& verb) {
  StatusCommand command{.wait = Flag(verb, "--wait")};
  command.expect_accelerators = command.wait ? 1 : 0;
  for (auto [name, count] : {std::pair{"--expect-accels", &command.expect_accelerators},
                             std::pair{"--expect-links", &command.expect_links}}) {
    if (!Given(verb, name)) continue;
    ASSIGN_OR_RETURN(*count, ParseNumber(name, Text(verb, name)));
  }
  return command;
}

void AddStatus(CLI::App& app, Verbs& verbs) {
  CLI::App& verb = AddCommand(app, "status", "The domain at a glance",
                              {"status", "status --wait --expect-accels 72 --timeout 120"});
  CLI::Option* wait = AddFlag(verb, "--wait", "Wait for the manager, and for devices to confirm");
  AddOption(verb, "--expect-accels", "N", "Wait until N accelerators are known (default 1)")
      ->needs(wait);
  AddOption(verb, "--expect-links", "N", "Wait until N links are up")->needs(wait);
  verbs[&verb] = ReadStatus;
}

void AddList(CLI::App& object, const ObjectKind& kind, Verbs& verbs) {
  CLI::App& verb = AddCommand(
      object, "list", "List them",
      {kind.noun + " list", fmt::format("{} list {} -o json", kind.noun, kind.example_filter)});
  for (const Parameter& filter : kind.filters) {
    CLI::Option* option = AddOption(verb, filter.word, "VALUE", filter.help);
    if (filter.field == "labels") option->take_all();
  }
  verbs[&verb] = [&kind](const CLI::App& verb) {
    ListCommand command{.kind = &kind};
    for (const Parameter& filter : kind.filters) {
      for (const std::string& text : Texts(verb, filter.word)) {
        command.filters.push_back({&filter, text});
      }
    }
    return Command(command);
  };
}

void AddShow(CLI::App& object, const ObjectKind& kind, Verbs& verbs) {
  std::string form;
  for (const Parameter& part : kind.key) form += (form.empty() ? "" : "/") + part.word;
  CLI::App& verb = AddCommand(object, "show", "Show all about one",
                              {fmt::format("{} show {}", kind.noun, kind.example_key)});
  AddPositional(verb, form, "Which one, such as " + kind.example_key);

  verbs[&verb] = [&kind, form](const CLI::App& verb) -> absl::StatusOr<Command> {
    const std::string name = Text(verb, form);
    const std::vector<std::string> parts =
        absl::StrSplit(name, absl::MaxSplits('/', static_cast<int>(kind.key.size()) - 1));
    if (parts.size() != kind.key.size()) {
      return BadArgument(kind.noun, name,
                         fmt::format("write {}, such as {}", form, kind.example_key));
    }
    ShowCommand command{.kind = &kind};
    for (size_t i = 0; i < parts.size(); ++i) command.key.push_back({&kind.key[i], parts[i]});
    return command;
  };
}

void AddChangeOptions(CLI::App& verb) {
  AddFlag(verb, "--dry-run", "Let the manager check it, and change nothing");
  AddFlag(verb, "--no-wait", "Return once it is stored, before devices confirm");
  AddOption(verb, "--request-id", "ID", "A repeat with this ID gives the first result");
}

ChangeOptions ReadChangeOptions(const CLI::App& verb) {
  return {.request_id = Text(verb, "--request-id"),
          .dry_run = Flag(verb, "--dry-run"),
          .no_wait = Flag(verb, "--no-wait")};
}

absl::StatusOr<Command> ReadCreateVpod(const CLI::App& verb) {
  CreateVpodCommand command{.options = ReadChangeOptions(verb), .name = Text(verb, "NAME")};
  if (Given(verb, "--accels") == Given(verb, "--size")) {
    return BadArgument("vpod", command.name,
                       "give its members with either --accels LIST or --size N");
  }
  if (Given(verb, "--size")) {
    ASSIGN_OR_RETURN(command.size, ParseNumber("--size", Text(verb, "--size"), 1));
  } else {
    const std::string list = fmt::to_string(fmt::join(Texts(verb, "--accels"), ","));
    absl::StatusOr<std::vector<uint32_t>> ids = ParseIdList(list);
    if (!ids.ok()) return BadArgument("--accels", list, ToStd(ids.status().message()));
    command.accelerators = *std::move(ids);
  }
  for (const std::string& text : Texts(verb, "--label")) {
    ASSIGN_OR_RETURN(auto label, ParseLabel("--label", text));
    if (!command.labels.insert(std::move(label)).second) {
      return BadArgument("--label", text, "its key is given twice; keep one");
    }
  }
  return command;
}

void AddCreateVpod(CLI::App& vpod, Verbs& verbs) {
  CLI::App& verb = AddCommand(
      vpod, "create", "Create one, and wait until it carries traffic",
      {"vpod create train --accels 0-7,12", "vpod create serve --size 8 --label team=vision"});
  AddPositional(verb, "NAME", "Up to 63 letters, digits, '-', '_' and '.'");
  AddOption(verb, "--accels", "LIST", "Its members' IDs, such as 0-7,12")->take_all();
  AddOption(verb, "--size", "N", "Let the manager choose N free accelerators");
  AddOption(verb, "--label", "KEY=VALUE", "A note of your own; may be repeated")->take_all();
  AddChangeOptions(verb);
  verbs[&verb] = ReadCreateVpod;
}

void AddDeleteVpod(CLI::App& vpod, Verbs& verbs) {
  CLI::App& verb = AddCommand(vpod, "delete", "Delete one, and wait until its access is cut",
                              {"vpod delete train", "vpod delete serve --force"});
  AddPositional(verb, "NAME", "Which one");
  AddFlag(verb, "--force", "Even if programs have windows open in it");
  AddOption(verb, "--etag", "ETAG", "Only if it still has this etag");
  AddChangeOptions(verb);
  verbs[&verb] = [](const CLI::App& verb) {
    return Command(DeleteVpodCommand{.options = ReadChangeOptions(verb),
                                     .name = Text(verb, "NAME"),
                                     .etag = Text(verb, "--etag"),
                                     .force = Flag(verb, "--force")});
  };
}

Verbs Define(CLI::App& app) {
  // Commands inherit these, so that global options may stand anywhere.
  app.fallthrough()->require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(28);
  app.set_version_flag("--version", fmt::format("ualctl {}", Version()), "Print the version");
  AddOption(app, "--server", "ADDR", "unix:PATH or HOST:PORT")
      ->envname("UALCTL_SERVER")
      ->default_str("unix:/run/ualink/ualfmd.sock")
      ->take_last();
  AddOption(app, "-o,--output", "FORMAT", "table or json")->default_str("table")->take_last();
  AddOption(app, "--timeout", "SECONDS", "Give up after this long")->default_str("30")->take_last();
  AddFlag(app, "--insecure", "Allow plain text to another machine");
  SetExamples(app, {"status", "link list --state down", "vpod create train --accels 0-7,12",
                    "-o json vpod show train", "vpod create --help"});

  Verbs verbs;
  AddStatus(app, verbs);
  for (const ObjectKind& kind : ObjectKinds()) {
    CLI::App& object = AddCommand(app, kind.noun, kind.help,
                                  {fmt::format("{} list {}", kind.noun, kind.example_filter),
                                   fmt::format("{} show {}", kind.noun, kind.example_key)});
    for (const std::string& alias : kind.aliases) object.alias(alias);
    AddList(object, kind, verbs);
    AddShow(object, kind, verbs);
  }
  AddCreateVpod(*app.get_subcommand("vpod"), verbs);
  AddDeleteVpod(*app.get_subcommand("vpod"), verbs);
  return verbs;
}

// The shell splits an unquoted `--accels 0-3, 8` into words. This puts them together again.
std::vector<std::string> JoinIdLists(const std::vector<std::string>& words) {
  std::vector<std::string> joined;
  for (const std::string& word : words) {
    const bool after_list = joined.size() >= 2 && joined[joined.size() - 2] == "--accels";
    if (after_list && word != "--" && word.find_first_not_of("0123456789,-") == word.npos) {
      joined.back() += " " + word;
    } else {
      joined.push_back(word);
    }
  }
  return joined;
}

// The last command that was recognised.
const CLI::App& Innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : Innermost(*app.get_subcommands().front());
}

std::string Path(const CLI::App& app) {
  return (app.get_parent() != nullptr ? Path(*app.get_parent()) + " " : "") + app.get_name();
}

absl::Status UsageError(const CLI::App& app, std::string_view problem) {
  return absl::InvalidArgumentError(
      fmt::format("{}; see {} --help", problem, Path(Innermost(app))));
}

absl::Status CheckAllUnderstood(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  std::erase(extras, "--");
  if (!extras.empty() && extras.front().starts_with('-')) {
    return UsageError(app, "unknown option " + Quoted(extras.front()));
  }

  const CLI::App& command = Innermost(app);
  std::vector<std::string> choices;
  for (const CLI::App* choice : command.get_subcommands({})) choices.push_back(choice->get_name());
  if (choices.empty()) {
    return extras.empty() ? absl::OkStatus()
                          : UsageError(app, "unexpected argument " + Quoted(extras.front()));
  }
  const char* missing = &command == &app ? "object" : "verb";
  return UsageError(
      app, fmt::format("{}; use one of {}",
                       extras.empty() ? fmt::format("the {} is missing", missing)
                                      : fmt::format("unknown {} {}", missing, Quoted(extras[0])),
                       fmt::join(choices, ", ")));
}

// An unset shell variable must not turn a filter or a guard off.
absl::Status CheckNoneEmpty(const CLI::App& verb) {
  for (const CLI::Option* option : verb.get_options()) {
    if (std::ranges::count(option->results(), "") > 0) {
      return UsageError(verb, option->get_name() + " is empty");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadGlobalOptions(const CLI::App& app, Invocation& invocation) {
  ASSIGN_OR_RETURN(invocation.server, ParseAddress(Text(app, "--server")));
  if (absl::Status allowed = CheckPlainTextAllowed(invocation.server, Flag(app, "--insecure"));
      !allowed.ok()) {
    return absl::InvalidArgumentError(allowed.message());
  }
  ASSIGN_OR_RETURN(invocation.timeout, ParseTimeout("--timeout", Text(app, "--timeout")));

  const std::string format = absl::AsciiStrToLower(Text(app, "--output"));
  if (format != "table" && format != "json") return BadArgument("-o", format, "use table or json");
  invocation.format = format == "json" ? Format::kJson : Format::kTable;
  return absl::OkStatus();
}

absl::StatusOr<Invocation> Read(const CLI::App& app, const Verbs& verbs) {
  RETURN_IF_ERROR(CheckAllUnderstood(app));
  const CLI::App& verb = Innermost(app);
  RETURN_IF_ERROR(CheckNoneEmpty(verb));
  Invocation invocation;
  RETURN_IF_ERROR(ReadGlobalOptions(app, invocation));
  ASSIGN_OR_RETURN(invocation.command, verbs.at(&verb)(verb));
  return invocation;
}

}  // namespace

absl::StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& words) {
  for (const std::string& word : words) RETURN_IF_ERROR(CheckUtf8("argument", word));

  CLI::App app("Shows and changes a UALink scale-up domain, through its manager.", "ualctl");
  const Verbs verbs = Define(app);
  std::vector<std::string> stack = JoinIdLists(words);
  std::ranges::reverse(stack);
  try {
    app.parse(stack);
    return Read(app, verbs);
  } catch (const CLI::CallForHelp&) {
    const CLI::App& command = Innermost(app);
    return Invocation{.help = command.help(&command == &app ? "" : Path(*command.get_parent()))};
  } catch (const CLI::CallForVersion& version) {
    return Invocation{.help = fmt::format("{}\n", version.what())};
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view option_and_cause = error.what();
    return UsageError(app, fmt::format("{} takes exactly one value",
                                       option_and_cause.substr(0, option_and_cause.find(':'))));
  } catch (const CLI::ParseError& error) {
    return UsageError(app, error.what());
  }
}

}  // namespace ualink::ctl
