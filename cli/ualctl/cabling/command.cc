// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "cli/ualctl/cabling/check.h"
#include "cli/ualctl/cabling/csv_plan.h"
#include "cli/ualctl/cabling/dot_plan.h"
#include "cli/ualctl/cabling/findings.h"
#include "cli/ualctl/topology/fetch.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr std::array kResults = {PortResult::kPass, PortResult::kFail, PortResult::kNothingHeard,
                                 PortResult::kUnexpected};
constexpr size_t kMaxFindingsShown = 20;

std::string Spoken(PortResult result) {
  return absl::StrReplaceAll(ToAbsl(ResultWord(result)), {{"_", " "}});
}

Record ToRecord(const CablingReport& report, const std::string& domain) {
  Record record;
  record["domain"] = domain;
  record["ok"] = report.findings.empty();
  record["planned"] = report.planned;
  for (PortResult result : kResults) record[std::string(ResultWord(result))] = report.Count(result);
  record["outside"] = report.outside;
  record["findings"] = Record::array();
  for (const CablingFinding& finding : report.findings) {
    Record& entry = record["findings"].emplace_back();
    entry["result"] = ResultWord(finding.result);
    entry["message"] = finding.message;
    for (size_t port : finding.ports) entry["ports"].push_back(report.ports[port].node.ToString());
  }
  for (const CheckedPort& port : report.ports) {
    Record& entry = record["ports"].emplace_back();
    entry["port"] = port.node.ToString();
    entry["result"] = ResultWord(port.result);
    entry["expected"] = port.expected ? port.expected->ToString() : "";
    entry["actual"] = port.actual ? port.actual->ToString() : "";
    entry["detail"] = port.detail;
    entry["line"] = port.line;
  }
  return record;
}

std::string Totals(const CablingReport& report) {
  std::string text = Counted(report.planned, "cable") + " planned";
  for (PortResult result : kResults) {
    text += fmt::format("{} {} {}", result == PortResult::kPass ? ":" : ",", report.Count(result),
                        Spoken(result));
  }
  if (report.outside > 0)
    text += fmt::format("; {} outside this domain not checked", report.outside);
  return text + '\n';
}

void PrintReport(const CablingReport& report, Context& context) {
  std::vector<Row> rows;
  const auto add = [&](PortResult result, const std::string& message) {
    const Tone tone = result == PortResult::kPass   ? Tone::kPlain
                      : result == PortResult::kFail ? Tone::kAlarm
                                                    : Tone::kWarning;
    rows.push_back({{Spoken(result), tone}, {message}});
  };
  if (context.arguments.Given("--all")) {
    for (const CheckedPort& port : report.ports) add(port.result, Describe(port));
  } else {
    for (const CablingFinding& finding : report.findings) add(finding.result, finding.message);
    if (rows.size() > kMaxFindingsShown) {
      const size_t more = rows.size() - kMaxFindingsShown;
      rows.resize(kMaxFindingsShown);
      rows.push_back({{"..."}, {fmt::format("and {} more; --all lists every port", more)}});
    }
  }
  if (!rows.empty()) context.out << LayOutFields(std::move(rows), context.terminal);
  context.out << Totals(report);
}

Result CheckCabling(Context& context) {
  ASSIGN_OR_RETURN(const Plan plan, ReadPlan(context.arguments.Text("FILE")));
  ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client));
  ASSIGN_OR_RETURN(const CablingReport report, CheckCabling(plan, fabric));
  if (context.format == "json") {
    context.printer.PrintOutcome(ToRecord(report, fabric.domain), "");
  } else {
    PrintReport(report, context);
  }
  return report.findings.empty() ? Exit::kDone : Exit::kFailed;
}

Result ExportCabling(Context& context) {
  if (context.format == "json") {
    return absl::InvalidArgumentError(
        "a plan is Graphviz or CSV; for JSON, use ualctl link list -o json");
  }
  ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client));
  const std::vector<PlannedCable> cables = KnownCables(fabric);
  if (cables.empty()) {
    return absl::FailedPreconditionError("no cable is known yet; see ualctl status --wait");
  }
  if (const size_t unheard = fabric.links.size() - cables.size(); unheard > 0) {
    std::cerr << fmt::format("ualctl: note: left out {} on which no switch was ever heard\n",
                             Counted(unheard, "port"));
  }
  context.out << (context.arguments.Text("--format") == "csv"
                      ? WriteCsvPlan(cables)
                      : WriteDotPlan(fabric.domain, cables));
  return Exit::kDone;
}

std::vector<Command> CablingCommands() {
  return {
      {.words = "cabling", .help = "The cables, against a plan"},
      {
          .words = "cabling check",
          .help = "Compare with a plan; exit 1 if the cables differ",
          .options = {{.name = "FILE",
                       .help = "The plan, in Graphviz or CSV; - for standard input",
                       .offer = Offer::kFiles},
                      {"--all", "", "List every port, in place of the summary"}},
          .examples = {"cabling check plan.csv", "cabling check topology.dot -o json"},
          .run = CheckCabling,
      },
      {
          .words = "cabling export",
          .help = "Write the cables as they are, as a plan",
          .options = {{.name = "--format",
                       .value = "FORMAT",
                       .help = "dot (default) or csv",
                       .choices = {"dot", "csv"}}},
          .examples = {"cabling export", "cabling export --format csv"},
          .run = ExportCabling,
      },
  };
}

const Family cabling_family(CablingCommands);

}  // namespace
}  // namespace ualink::ctl
