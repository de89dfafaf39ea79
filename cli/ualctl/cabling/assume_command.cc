// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/cabling/check.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/topology/fetch.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

Result Assume(Context& context) {
  ASSIGN_OR_RETURN(const Plan plan, ReadPlan(context.arguments.Text("FILE")));
  ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client));
  // The check tells which end is the node's, and has the manager's spelling of each name.
  ASSIGN_OR_RETURN(const CablingReport report, CheckCabling(plan, fabric));
  api::AssumeLinksRequest request;
  for (const CheckedPort& port : report.ports) {
    if (!port.expected) continue;
    api::Cable& cable = *request.add_cables();
    cable.set_node(port.node.device);
    cable.set_node_port(port.node.port);
    cable.set_switch_(port.expected->device);
    cable.set_switch_port(port.expected->port);
  }
  api::AssumeLinksResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  const std::string taken =
      fmt::format("{} {} taken from the plan; check them by ping with ualctl accept",
                  Counted(response.links(), "link"), IsDryRun(context) ? "would be" : "now");
  context.printer.PrintOutcome(
      ToRecord(response),
      response.links() > 0 ? taken : "no change: each of these links is known, or has LLDP");
  return Exit::kDone;
}

std::vector<Command> AssumeCommands() {
  return {{
      .words = "cabling assume",
      .help = "For ports with no LLDP: take the links from a plan",
      .options = WithChangeOptions({{.name = "FILE",
                                     .help = "The plan, in Graphviz or CSV; - for standard input",
                                     .offer = Offer::kFiles}},
                                   Waits::kNo),
      .examples = {"cabling assume plan.csv --dry-run"},
      .run = Assume,
  }};
}

const Family assume_family(AssumeCommands);

}  // namespace
}  // namespace ualink::ctl
