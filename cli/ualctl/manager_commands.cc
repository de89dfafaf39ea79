// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/ualctl/command.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/election/v1/election.pb.h"

namespace ualink::ctl {
namespace {

namespace pb = election::v1;

Result List(Context& context) {
  static const Column kColumns[] = {{"NAME", "name"},       {"ROLE", "role"},
                                    {"TERM", "term"},       {"ADDRESSES", "addresses"},
                                    {"VERSION", "version"}, {"ID", "id"}};
  pb::ListManagersResponse all;
  RETURN_IF_ERROR(context.client.Call(pb::ListManagersRequest(), all));
  Printer::List list{kColumns};
  for (const pb::Manager& manager : all.managers()) context.printer.Add(list, ToRecord(manager));
  context.printer.PrintList(std::move(list));
  return Exit::kDone;
}

// Chosen here, so that a request which is sent again does not hand over twice.
absl::StatusOr<std::string> AnyStandby(const pb::ListManagersResponse& all) {
  const auto standby = std::ranges::find(all.managers(), pb::ROLE_STANDBY, &pb::Manager::role);
  if (standby != all.managers().end()) return standby->id();
  return absl::FailedPreconditionError(
      "no manager stands by; start another ualfmd with the same --store etcd://...");
}

Result HandOver(Context& context) {
  context.client.RefuseStale();
  pb::ListManagersResponse all;
  RETURN_IF_ERROR(context.client.Call(pb::ListManagersRequest(), all));
  pb::HandoverRequest request;
  request.set_to(context.arguments.Text("NAME"));
  if (request.to().empty()) {
    ASSIGN_OR_RETURN(*request.mutable_to(), AnyStandby(all));
  }
  pb::Manager leader;
  RETURN_IF_ERROR(context.client.Call(request, leader));
  context.printer.PrintOutcome(ToRecord(leader),
                               fmt::format("{} leads, in term {}", leader.name(), leader.term()));
  return Exit::kDone;
}

std::vector<Command> ManagerCommands() {
  return {
      {.words = "manager", .help = "The domain's managers: one leads", .aliases = {"managers"}},
      {.words = "manager list",
       .help = "Who leads, and who stands by",
       .examples = {"manager list"},
       .run = List},
      {.words = "manager handover",
       .help = "Pass the lead to a standby",
       .options = {{.name = "NAME",
                    .help = "Its name, ID or address (default: any standby)",
                    .optional = true}},
       .examples = {"manager handover", "manager handover head2"},
       .run = HandOver},
  };
}

const Family manager_family(ManagerCommands);

}  // namespace
}  // namespace ualink::ctl
