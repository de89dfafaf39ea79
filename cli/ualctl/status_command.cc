// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/poll.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

absl::Status NotSettled(const api::GetStatusRequest& request, const api::Status& status,
                        absl::Duration timeout) {
  std::string lack;
  if (!status.writes_held().empty()) {
    lack = "the manager writes to no device: " + status.writes_held();
  } else if (status.accelerators().total() < request.expect_accelerators()) {
    lack = fmt::format("{} of {} accelerators are known; see ualctl node list, or raise --timeout",
                       status.accelerators().total(), request.expect_accelerators());
  } else if (status.links().up() < request.expect_links()) {
    lack = fmt::format("{} of {} links are up; see ualctl link list, or raise --timeout",
                       status.links().up(), request.expect_links());
  } else {
    lack = fmt::format("still waiting for {}; check the agents there, or raise --timeout",
                       SummariseConditions(ToRecord(status).at("pending")));
  }
  return absl::DeadlineExceededError(
      fmt::format("timed out after {}: {}", absl::FormatDuration(timeout), lack));
}

// As one of many racks.
void PrintAsItem(Record status, Context& context) {
  static const Column kColumns[] = {
      {"HEALTH", "health"},
      {"NODES", "nodes"},
      {"LINKS", "links"},
      {"VPODS", "vpods"},
      {.heading = "FREE", .field = "free_accelerators", .count_only = true},
      {.heading = "DETAIL", .field = "detail", .only_if_used = true}};
  if (context.format != "json") {
    status["detail"] = FirstProblem(status);
    // A tenant is told of no device.
    if (!status.at("tenant").get<std::string>().empty()) status["nodes"] = status["links"] = "";
    status["vpods"] = Record(status.at("vpods").at("total"));
  }
  context.printer.PrintItem(kColumns, status);
}

Result ShowStatus(Context& context) {
  const Arguments& arguments = context.arguments;
  const bool wait = arguments.Given("--wait");
  for (const char* name : {"--expect-accels", "--expect-links"}) {
    if (wait || !arguments.Given(name)) continue;
    return absl::InvalidArgumentError(
        fmt::format("{} requires --wait; see ualctl status --help", name));
  }
  ASSIGN_OR_RETURN(const uint32_t accelerators, arguments.Number("--expect-accels", wait ? 1 : 0));
  ASSIGN_OR_RETURN(const uint32_t links, arguments.Number("--expect-links", 0));
  api::GetStatusRequest request;
  request.set_expect_accelerators(accelerators);
  request.set_expect_links(links);

  api::Status status;
  if (wait) {
    context.client.WaitForManager();
    RETURN_IF_ERROR(Poll(context.client, request, status, std::mem_fn(&api::Status::settled)));
  } else {
    RETURN_IF_ERROR(context.client.Call(request, status));
  }
  if (arguments.Given("--all-contexts")) {
    PrintAsItem(ToRecord(status), context);
  } else {
    context.printer.PrintStatus(ToRecord(status));
  }
  if (wait && !status.settled()) return NotSettled(request, status, context.client.timeout());
  return Exit::kDone;
}

std::vector<Command> StatusCommands() {
  return {{
      .words = "status",
      .help = "The domain at a glance",
      .options = {{"--wait", "", "Wait for the manager, and for devices to confirm"},
                  {"--expect-accels", "N", "Wait until N accelerators are known (default 1)"},
                  {"--expect-links", "N", "Wait until N links are up"}},
      .examples = {"status", "status --wait --expect-accels 72 --timeout 120"},
      .run = ShowStatus,
      .run_on_all = Joined(ShowStatus),
  }};
}

const Family status_family(StatusCommands);

}  // namespace
}  // namespace ualink::ctl
