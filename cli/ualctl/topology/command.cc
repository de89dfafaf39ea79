// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/topology/dot.h"
#include "cli/ualctl/topology/fetch.h"
#include "cli/ualctl/topology/slurm.h"
#include "cli/ualctl/topology/svg.h"
#include "common/base/status_macros.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

Result ExportSlurm(Context& context, const std::string& format) {
  Exit exit = Exit::kDone;
  std::vector<std::string> left_out;
  // With --all-contexts, the other racks' blocks are still written.
  const auto leave_out = [&](const Target& rack, const absl::Status& error) {
    if (!context.arguments.Given("--all-contexts")) return error;
    ReportFailure(rack, error, exit);
    left_out.push_back(rack.name());
    return absl::OkStatus();
  };
  auto answers =
      AskEachRack(context, [](Client& client) { return FetchFabric(client, Depth::kParts); });
  std::vector<Fabric> fabrics;
  std::vector<const Target*> sources;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (absl::StatusOr<Fabric> fabric = answers[i].get(); fabric.ok()) {
      fabrics.push_back(*std::move(fabric));
      sources.push_back(&context.racks[i]);
    } else {
      RETURN_IF_ERROR(leave_out(context.racks[i], fabric.status()));
    }
  }
  if (!context.arguments.Given("--full-names")) ShortenNodeNames(fabrics);
  RETURN_IF_ERROR(CheckNamesDiffer(fabrics));

  const auto blocks_of = context.arguments.Text("--blocks") == "rack" ? BlockPerRack : BlockPerVpod;
  std::vector<SlurmTopology> racks;
  for (size_t i = 0; i < fabrics.size(); ++i) {
    if (absl::StatusOr<SlurmTopology> rack = blocks_of(fabrics[i]); rack.ok()) {
      racks.push_back(*std::move(rack));
    } else {
      RETURN_IF_ERROR(leave_out(*sources[i], rack.status()));
    }
  }
  if (racks.empty()) return exit;
  ASSIGN_OR_RETURN(SlurmTopology topology, JoinRacks(racks));
  for (const std::string& caveat : topology.caveats) std::cerr << "ualctl: note: " + caveat + '\n';
  if (!left_out.empty()) topology.caveats.push_back("incomplete: it lacks " + FoldNames(left_out));
  context.out << (format == "slurm"        ? TopologyConf(topology)
                  : format == "slurm-yaml" ? TopologyYaml(topology)
                                           : Partitions(topology));
  return exit;
}

Result ExportAsItem(Context& context) {
  ASSIGN_OR_RETURN(const Record record, FetchFabricRecord(context.client));
  context.printer.PrintItem({}, record);
  return Exit::kDone;
}

Result ExportAllRacks(const Context& context, const std::string& format) {
  if (format != "json") {
    return absl::InvalidArgumentError("a picture is of one rack; use --context with --format " +
                                      format);
  }
  Printer printer(context.out, Format::kJson, context.terminal);
  Context as_json{context.arguments, context.client, context.racks,   context.timeout_given, format,
                  printer,           context.out,    context.terminal};
  return JoinLists(as_json, ExportAsItem);
}

Result Export(Context& context) {
  const Arguments& arguments = context.arguments;
  const std::string format = arguments.Given("--format") ? arguments.Text("--format") : "json";
  if (context.format == "json" && format != "json") {
    return absl::InvalidArgumentError("-o json contradicts --format " + format + "; leave one out");
  }
  if (format.starts_with("slurm")) return ExportSlurm(context, format);
  for (const std::string option : {"--blocks", "--full-names"}) {
    if (!arguments.Given(option)) continue;
    return absl::InvalidArgumentError(option +
                                      " requires --format slurm, slurm-yaml or slurm-partitions");
  }
  if (arguments.Given("--all-contexts")) return ExportAllRacks(context, format);
  if (format == "json") {
    ASSIGN_OR_RETURN(const Record record, FetchFabricRecord(context.client));
    Printer(context.out, Format::kJson, context.terminal).PrintOutcome(record, "");
  } else if (format == "dot") {
    ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client));
    context.out << TopologyDot(fabric);
  } else {
    ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client, Depth::kTraffic));
    context.out << TopologySvg(fabric);
  }
  return Exit::kDone;
}

std::vector<Command> TopologyCommands() {
  return {
      {.words = "topology", .help = "The fabric as a picture, as data, or for Slurm"},
      {
          .words = "topology export",
          .help = "Write the fabric to standard output",
          .options = {{.name = "--format",
                       .value = "FORMAT",
                       .help = "json (default), svg, dot, slurm[-yaml|-partitions]",
                       .choices = {"json", "svg", "dot", "slurm", "slurm-yaml",
                                   "slurm-partitions"}},
                      {.name = "--blocks",
                       .value = "UNIT",
                       .help = "What a Slurm block is: vpod (default) or rack",
                       .choices = {"vpod", "rack"}},
                      {"--full-names", "", "For a Slurm whose node names have their DNS domain"}},
          .examples = {"topology export --format svg", "topology export --format slurm",
                       "topology export --format slurm-partitions",
                       "topology export --format slurm-yaml --blocks rack",
                       "topology export --format slurm --all-contexts"},
          .run = Export,
          .run_on_all = Export,
      },
  };
}

const Family topology_family(TopologyCommands);

}  // namespace
}  // namespace ualink::ctl
