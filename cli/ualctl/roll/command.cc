// SPDX-License-Identifier: Apache-2.0
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/roll/roll.h"
#include "cli/ualctl/vpod_spec.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

absl::StatusOr<absl::Duration> ReadDuration(const Arguments& arguments, const std::string& name,
                                            absl::Duration fallback) {
  if (!arguments.Given(name)) return fallback;
  return ParseTimeout(name, arguments.Text(name));
}

absl::StatusOr<RollOptions> ReadRollOptions(RollOptions options, const Arguments& arguments) {
  options.command = arguments.Text("--exec");
  if (options.command.find_first_not_of(" \t\n") == std::string::npos) {
    return absl::InvalidArgumentError(
        fmt::format("--exec is required; give the command to run for each {}", options.noun));
  }
  if (arguments.Given("--only")) {
    const std::string text = fmt::to_string(fmt::join(arguments.Texts("--only"), ","));
    const absl::StatusOr<std::vector<std::string>> names = ParseNames(text);
    if (!names.ok()) return BadArgument("--only", text, ToStd(names.status().message()));
    options.only = *names;
  }
  options.from = arguments.Text("--from");
  options.expect_restart = arguments.Given("--expect-restart");
  options.take_over = arguments.Given("--take-over");
  ASSIGN_OR_RETURN(options.part_timeout, ReadDuration(arguments, "--part-timeout", absl::Hours(1)));
  if (const std::string settle = arguments.Text("--settle"); settle != "0" && settle != "0s") {
    ASSIGN_OR_RETURN(options.settle, ReadDuration(arguments, "--settle", absl::Seconds(30)));
  }
  if (options.settle < options.part_timeout) return options;
  return BadArgument("--part-timeout", absl::FormatDuration(options.part_timeout),
                     fmt::format("it includes the {} of --settle; raise it, or lower that",
                                 absl::FormatDuration(options.settle)));
}

void PrintRoll(const Roll& roll, const std::string& noun, const absl::Status& outcome,
               Context& context) {
  Record parts = Record::array();
  std::vector<std::string> names;
  for (const RolledPart& one : roll.parts()) {
    parts.push_back({{"name", one.part.name()},
                     {"state", one.state},
                     {"links", one.links},
                     {"probed_links", one.probed_links}});
    if (one.state != "skipped") names.push_back(one.part.name());
  }
  if (!outcome.ok() && context.format != "json") return;
  context.printer.PrintOutcome(
      {{"domain", roll.domain()},
       {"kind", noun},
       {"parts", parts},
       {"drained", roll.drained()},
       {"error", fmt::format("{}", outcome)}},
      fmt::format("{} {}", IsDryRun(context) ? "would roll" : "rolled", FoldNames(names)));
}

Result RollParts(const RollOptions& kind, Context& context) {
  ASSIGN_OR_RETURN(const RollOptions options, ReadRollOptions(kind, context.arguments));
  std::ostream& lines = context.format == "json" ? std::cerr : context.out;
  Roll roll(context.client, options, [&](const std::string& line) {
    lines << Printable(line) + '\n' << std::flush;
  });
  if (const absl::Status planned = roll.Plan(); !planned.ok()) {
    return Annotate(planned, "nothing was changed");
  }
  absl::Status outcome;
  if (!IsDryRun(context)) {
    DeferInterruption();
    outcome = roll.Run();
  }
  PrintRoll(roll, options.noun, outcome, context);
  RETURN_IF_ERROR(outcome);
  return Exit::kDone;
}

Command DeclareRoll(const std::string& noun, api::PartKind kind, Offer offer,
                    const std::string& example) {
  return {
      .words = noun + " roll",
      .help = "Drain each in turn, run a command, and test it",
      .options = {{"--exec", "COMMAND", "For /bin/sh; $UALINK_PART has the name (required)"},
                  {.name = "--only",
                   .value = "LIST",
                   .help = "Only these, and not all",
                   .repeated = true,
                   .offer = offer},
                  {.name = "--from",
                   .value = "NAME",
                   .help = "Start here; by default a stopped roll goes on",
                   .offer = offer},
                  {"--expect-restart", "", "Each must go down before it counts as back"},
                  {"--settle", "SECONDS", "Each must stay back this long (default 30)"},
                  {"--part-timeout", "SECONDS", "For all the steps of each (default 1h)"},
                  {"--take-over", "", "Go on with a roll killed on another machine"},
                  {"--dry-run", "", "Check that each could be drained; change nothing"}},
      .examples = {noun + " roll --exec ./update-firmware",
                   fmt::format("{} roll --exec ./reboot --expect-restart --only {}", noun,
                               example)},
      .run = std::bind_front(RollParts, RollOptions{.kind = kind, .noun = noun}),
      .default_timeout = absl::InfiniteDuration(),
  };
}

std::vector<Command> RollCommands() {
  return {DeclareRoll("tray", api::PART_KIND_TRAY, Offer::kTrays, "tray0,tray2"),
          DeclareRoll("switch", api::PART_KIND_SWITCH, Offer::kSwitches, "tray1-sw0"),
          DeclareRoll("node", api::PART_KIND_NODE, Offer::kNodes, "node4,node5")};
}

const Family roll_family(RollCommands);

}  // namespace
}  // namespace ualink::ctl
