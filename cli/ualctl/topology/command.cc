// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/topology/dot.h"
#include "cli/ualctl/topology/fetch.h"
#include "cli/ualctl/topology/slurm.h"
#include "cli/ualctl/topology/svg.h"
#include "common/base/status_macros.h"

namespace ualink::ctl {
namespace {

Result ExportSlurm(Context& context, const std::string& format) {
  ASSIGN_OR_RETURN(Fabric fabric, FetchFabric(context.client, Depth::kParts));
  if (!context.arguments.Given("--full-names")) ShortenNodeNames(fabric);
  const bool rack = context.arguments.Text("--blocks") == "rack";
  ASSIGN_OR_RETURN(const SlurmTopology topology,
                   rack ? BlockPerRack(fabric) : BlockPerVpod(fabric));
  for (const std::string& caveat : topology.caveats) std::cerr << "ualctl: note: " + caveat + '\n';
  context.out << (format == "slurm"        ? TopologyConf(topology)
                  : format == "slurm-yaml" ? TopologyYaml(topology)
                                           : Partitions(topology));
  return Exit::kDone;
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
                       "topology export --format slurm-yaml --blocks rack"},
          .run = Export,
      },
  };
}

const Family topology_family(TopologyCommands);

}  // namespace
}  // namespace ualink::ctl
