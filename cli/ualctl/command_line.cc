// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/choose_racks.h"
#include "cli/ualctl/command_tree.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace ualink::ctl {
namespace {

using Declarations = std::map<const CLI::App*, const Command*>;

// CLI11 gives only text: it would read 010 as octal, and its messages name no next step.
void Define(CLI::App& app, const Option& option, bool global) {
  if (!IsPositional(option) && option.value.empty()) {
    app.add_flag(option.name, std::as_const(option.help));
    return;
  }
  CLI::Option* added =
      app.add_option(option.name, CLI::callback_t(), option.help)->type_name(option.value);
  if (global) added->take_last();
  if (option.repeated) added->take_all();
  if (IsPositional(option)) added->required(!option.optional)->allow_extra_args(option.repeated);
}

std::string Footer(const Command& command) {
  std::string footer = fmt::format("Examples:\n  ualctl {}\n\n",  //
                                   fmt::join(Examples(command), "\n  ualctl "));
  if (!command.formats.empty()) {
    footer += fmt::format("-o takes {}.\n", fmt::join(Formats(command), ", "));
  }
  if (command.run_on_all) footer += "With --all-contexts it asks every rack at once.\n";
  return footer + (&command == &Root()
                       ? "Exit status: 0 done, 1 failed, 2 usage, 3 timed out (pending or unknown)."
                       : "See ualctl --help for --server, --context, --tls, -o and --timeout.");
}

// Only commands that `words` name are defined in full: defining all would slow every run.
void Define(CLI::App& app, const Command& command, const std::vector<std::string>& words,
            Declarations& declarations) {
  declarations[&app] = &command;
  app.footer(Footer(command));
  for (const Option& option : command.options) Define(app, option, &command == &Root());
  for (const Command* child : Children(command)) {
    CLI::App& added = *app.add_subcommand(LastWord(*child), child->help);
    for (const std::string& alias : child->aliases) added.alias(alias);
    const auto names_it = [&](const std::string& word) { return added.check_name(word); };
    if (std::ranges::any_of(words, names_it)) Define(added, *child, words, declarations);
  }
}

// The shell splits an unquoted `--accels 0-3, 8` into words. This puts them together again.
std::vector<std::string> JoinIdLists(const std::vector<std::string>& words) {
  std::vector<std::string> joined;
  for (const std::string& word : words) {
    const bool after_list = joined.size() >= 2 && joined[joined.size() - 2] == "--accels";
    const bool ids = word != "--" && word.find_first_not_of("0123456789,-") == word.npos;
    if (after_list && (ids || (joined.back().ends_with(',') && !word.starts_with('-')))) {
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

absl::StatusOr<std::string> Choose(const std::string& name, const std::string& text,
                                   const std::vector<std::string>& choices) {
  // The journal spells a kind of event with "-", and the API with "_".
  const auto plain = [](const std::string& word) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(word), {{"-", "_"}});
  };
  const auto choice = std::ranges::find(choices, plain(text), plain);
  if (choice != choices.end()) return *choice;
  return BadArgument(name, text,
                     choices.size() == 2 ? fmt::format("use {}", fmt::join(choices, " or "))
                                         : fmt::format("use one of {}", fmt::join(choices, ", ")));
}

absl::Status Collect(const CLI::App& app, const Command& command, Arguments& arguments) {
  for (const Option& option : command.options) {
    const std::string name = Names(option).back();
    const CLI::Option& parsed = *app.get_option(name);
    if (parsed.get_expected_max() == 0) {
      if (parsed.count() > 0 && parsed.as<bool>()) arguments.Add(name, "yes");
      continue;
    }
    for (std::string text : parsed.results()) {
      // An unset shell variable must not turn a filter or a guard off.
      if (text.empty()) return UsageError(app, name + " is empty");
      if (!option.choices.empty()) {
        ASSIGN_OR_RETURN(text, Choose(name, text, option.choices));
      }
      arguments.Add(name, std::move(text));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Invocation> Read(const CLI::App& app, const Declarations& declarations) {
  RETURN_IF_ERROR(CheckAllUnderstood(app));
  const Command& command = *declarations.at(&Innermost(app));
  Invocation invocation{.command = &command, .timeout = command.default_timeout, .format = "table"};
  Arguments& arguments = invocation.arguments;
  RETURN_IF_ERROR(Collect(Innermost(app), command, arguments));
  RETURN_IF_ERROR(Collect(app, Root(), arguments));
  if (arguments.Given("--all-contexts") && !command.run_on_all) {
    return UsageError(
        app, command.words + " does not take --all-contexts; name one rack with --context");
  }
  if (arguments.Given("--timeout")) {
    ASSIGN_OR_RETURN(invocation.timeout, ParseTimeout("--timeout", arguments.Text("--timeout")));
  }
  if (arguments.Given("--output")) {
    ASSIGN_OR_RETURN(invocation.format, Choose("-o", arguments.Text("--output"), Formats(command)));
  }
  return invocation;
}

}  // namespace

absl::StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& words) {
  for (const std::string& word : words) RETURN_IF_ERROR(CheckUtf8("argument", word));

  CLI::App app(Root().help, "ualctl");
  // Commands inherit these, so that global options may stand anywhere.
  app.fallthrough()->require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(28);
  app.set_version_flag("--version", fmt::format("ualctl {}", Version()), "Print the version");
  Declarations declarations;
  Define(app, Root(), words, declarations);

  std::vector<std::string> stack = JoinIdLists(words);
  std::ranges::reverse(stack);
  try {
    app.parse(stack);
    return Read(app, declarations);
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

Result RunCommandLine(const std::vector<std::string>& words, std::ostream& out, Terminal terminal) {
  ASSIGN_OR_RETURN(const Invocation invocation, ParseCommandLine(words));
  if (!invocation.help.empty()) {
    out << invocation.help;
    return Exit::kDone;
  }
  ASSIGN_OR_RETURN(const std::vector<Target> racks, ChooseRacks(invocation.arguments));
  Client client(racks.front(), invocation.timeout);
  Printer printer(out, invocation.format == "json" ? Format::kJson : Format::kTable, terminal);
  Context context{.arguments = invocation.arguments,
                  .client = client,
                  .racks = racks,
                  .timeout_given = invocation.arguments.Given("--timeout"),
                  .format = invocation.format,
                  .printer = printer,
                  .out = out,
                  .terminal = terminal};
  const Command& command = *invocation.command;
  return (invocation.arguments.Given("--all-contexts") ? command.run_on_all : command.run)(context);
}

Result Context::RunOther(std::vector<std::string> words, std::ostream& into) const {
  const int64_t left = absl::ToInt64Milliseconds(client.TimeLeft());
  if (left <= 0) return absl::DeadlineExceededError("timed out; raise --timeout");
  words.insert(words.begin(), {"--timeout", fmt::format("{}ms", left)});
  for (const std::string name : {"--server", "--context", "--tls"}) {
    if (arguments.Given(name)) words.insert(words.begin(), {name, arguments.Text(name)});
  }
  if (arguments.Given("--insecure")) words.insert(words.begin(), "--insecure");
  return RunCommandLine(words, into, Terminal());
}

}  // namespace ualink::ctl
