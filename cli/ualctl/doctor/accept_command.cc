// SPDX-License-Identifier: Apache-2.0
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/doctor/acceptance.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/doctor/local.h"
#include "cli/ualctl/files.h"
#include "cli/ualctl/vpod_spec.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

constexpr uint32_t kMaxProbes = 255;
constexpr uint32_t kUsualBytes = 256 << 10;
constexpr uint32_t kMaxBytes = 16 << 20;
// Lines printed for one check; the report file has them all.
constexpr size_t kLinesOfACheck = 8;

absl::StatusOr<uint32_t> Bounded(const Arguments& arguments, const std::string& name,
                                 uint32_t fallback, uint32_t most) {
  ASSIGN_OR_RETURN(const uint32_t value, arguments.Number(name, fallback, 1));
  if (value <= most) return value;
  return absl::InvalidArgumentError(
      fmt::format("{} {} is too much; give up to {}", name, value, most));
}

absl::StatusOr<AcceptanceOptions> ReadOptions(const Arguments& arguments) {
  if (std::ranges::count_if(std::array{"--nodes", "--trays", "--drain-trays"},
                            [&](const char* name) { return arguments.Given(name); }) > 1) {
    return absl::InvalidArgumentError(
        "--nodes, --trays and --drain-trays are different tests; run one after the other");
  }
  AcceptanceOptions options{.drain_trays = arguments.Given("--drain-trays"),
                            .take_over = arguments.Given("--take-over")};
  ASSIGN_OR_RETURN(options.expect_accelerators, arguments.Number("--expect-accels", 0));
  ASSIGN_OR_RETURN(options.probes, Bounded(arguments, "--probes", kMaxProbes, kMaxProbes));
  ASSIGN_OR_RETURN(options.bytes, Bounded(arguments, "--bytes", kUsualBytes, kMaxBytes));
  ASSIGN_OR_RETURN(options.nodes, arguments.Parsed("--nodes", ParseNames));
  ASSIGN_OR_RETURN(options.trays, arguments.Parsed("--trays", ParseNames));
  if (arguments.Given("--plan")) {
    ASSIGN_OR_RETURN(options.plan, ReadPlan(arguments.Text("--plan")));
  }
  return options;
}

// Checks the report's path up front, and not after a long test.
absl::Status CheckWritable(const std::string& path) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::absolute(path, error);
  const bool odd = exists(target, error) && !is_regular_file(target, error);
  if (!odd && access(target.parent_path().c_str(), W_OK) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{}: cannot write it: {}; choose another place with --report", path,
                  odd ? "it is not a regular file" : std::strerror(errno)));
}

Result Accept(Context& context) {
  const Arguments& arguments = context.arguments;
  ASSIGN_OR_RETURN(const AcceptanceOptions options, ReadOptions(arguments));
  const std::string path = arguments.Given("--report")
                               ? arguments.Text("--report")
                               : fmt::format("ualink-acceptance-{}.txt", TimeStamp());
  RETURN_IF_ERROR(CheckWritable(path));

  // Results go to standard output only in the format that was asked for.
  std::ostream& lines = context.format == "json" ? std::cerr : context.out;
  const bool live = isatty(STDERR_FILENO);
  const AcceptanceProgress progress = {
      .starts =
          [&](const std::string& name) {
            std::cerr << (live ? fmt::format("{:<8} {}\r", "...", name) : "");
          },
      .ends = [&](const Check& check) { lines << check.Text(kLinesOfACheck) << std::flush; }};
  DeferInterruption();
  ASSIGN_OR_RETURN(const AcceptanceReport report, RunAcceptance(context.client, options, progress));

  // The report on some parts must not pass for one on the rack.
  const std::vector<std::string>& only = options.nodes.empty() ? options.trays : options.nodes;
  const std::string scope = only.empty() ? "" : fmt::format("{} of ", FoldNames(only));
  Record record = report.Json();
  record["only"] = only;
  const absl::Status written = WriteOutput(
      path, path.ends_with(".json")
                ? record.dump(2, ' ', true, Record::error_handler_t::replace) + '\n'
                : (only.empty() ? "" : "Tested only: " + FoldNames(only) + "\n\n") + report.Text());
  record["report"] = written.ok() ? path : "";
  context.printer.PrintOutcome(
      record, fmt::format("{}domain {}: {}{}", scope, report.domain, report.Verdict(),
                          written.ok() ? "; the report is in " + path : ""));
  RETURN_IF_ERROR(written);
  if (report.Verdict() == "passed") return Exit::kDone;
  return context.client.TimeLeft() > absl::ZeroDuration() ? Exit::kFailed : Exit::kTimedOut;
}

std::vector<Command> AcceptCommands() {
  return {{
      .words = "accept",
      .help = "Run the acceptance test on the free accelerators",
      .options = {{.name = "--plan",
                   .value = "FILE",
                   .help = "Compare the cabling with this plan",
                   .offer = Offer::kFiles},
                  {.name = "--nodes",
                   .value = "LIST",
                   .help = "Test only these, even while they are drained",
                   .repeated = true,
                   .offer = Offer::kNodes},
                  {.name = "--trays",
                   .value = "LIST",
                   .help = "The same for switch trays",
                   .repeated = true,
                   .offer = Offer::kTrays},
                  {"--expect-accels", "N", "Fail unless the rack has N accelerators"},
                  {"--drain-trays", "", "Drain each tray in turn, if no vPod is in use"},
                  {.name = "--report",
                   .value = "FILE",
                   .help = "Default: ualink-acceptance-TIME.txt; or a .json",
                   .offer = Offer::kFiles},
                  {"--probes", "N", "Probes on each path (default 255)"},
                  {"--bytes", "N", "Size of the all-reduce (default 262144)"},
                  {"--take-over", "", "Undo a run that was killed on another machine"}},
      .examples = {"accept", "accept --plan rack1.csv --expect-accels 72 --drain-trays",
                   "accept --nodes node3"},
      .run = Accept,
      .default_timeout = absl::Hours(1),
  }};
}

const Family accept_family(AcceptCommands);

}  // namespace
}  // namespace ualink::ctl
