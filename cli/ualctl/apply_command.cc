// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/files.h"
#include "cli/ualctl/layout_file.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/vpod_calls.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

absl::StatusOr<api::ApplyLayoutRequest> ReadRequest(const Arguments& arguments) {
  if (!arguments.Given("--file")) {
    return absl::InvalidArgumentError("give the layout with -f FILE; see ualctl apply --help");
  }
  const std::string path = arguments.Text("--file");
  ASSIGN_OR_RETURN(const std::string text, ReadInput(path, kMaxLayoutBytes));
  ASSIGN_OR_RETURN(const std::vector<VpodSpec> layout, ParseLayout(InputName(path), text));
  api::ApplyLayoutRequest request;
  request.set_force(arguments.Given("--force"));
  request.set_prune(arguments.Given("--prune"));
  for (const VpodSpec& spec : layout) {
    api::VpodSpec& vpod = *request.add_vpods();
    vpod.set_name(spec.name);
    AddMembers(spec.members, vpod);
    vpod.set_size(spec.size);
    vpod.mutable_labels()->insert(spec.labels.begin(), spec.labels.end());
    vpod.set_encrypted(spec.encrypted);
    vpod.set_reduce(spec.reduce);
    vpod.set_tenant(spec.tenant);
    if (spec.floor) SetFloor(*spec.floor, vpod);
  }
  return request;
}

// Shows the difference, and then makes exactly that change.
absl::Status ShowAndApply(Context& context, api::ApplyLayoutRequest& request,
                          api::ApplyLayoutResponse& response) {
  // Skip the preview if the user gave a request ID, since a repeat must be identical to the first
  // request, or an etag, which already guards the change.
  if (IsDryRun(context) || context.arguments.Given("--request-id") ||
      context.arguments.Given("--etag")) {
    RETURN_IF_ERROR(SendChange(context, request, response));
    context.printer.PrintDifferences(ToRecord(response).at("differences"));
    return absl::OkStatus();
  }
  request.mutable_options()->set_validate_only(true);
  RETURN_IF_ERROR(CheckOffered(context, request));
  if (absl::Status status = context.client.Call(request, response); !status.ok()) {
    return Annotate(status, "nothing was changed");
  }
  if (response.differences().empty()) return absl::OkStatus();
  context.printer.PrintDifferences(ToRecord(response).at("differences"));
  request.mutable_options()->add_etags(response.etag());
  const absl::Status status = SendChange(context, request, response);
  if (ErrorReason(status) != api::ErrorReason_Name(api::ERROR_REASON_ETAG_MISMATCH)) return status;
  return absl::AbortedError(
      "nothing was changed: somebody else changed the domain just now; run the command again");
}

// Waits for every vPod, also those that an earlier run left pending, and updates the `changed`
// ones. Gives the first that the devices have not confirmed in time.
absl::StatusOr<std::optional<api::Vpod>> Follow(Context& context,
                                                api::ApplyLayoutResponse& changed) {
  api::ListVpodsResponse all;
  if (absl::Status status = context.client.ListAll(api::ListVpodsRequest(), all); !status.ok()) {
    return Annotate(status, "the change is stored, but not confirmed");
  }
  for (api::Vpod& vpod : *all.mutable_vpods()) {
    const api::VpodState state = vpod.state();
    if (state != api::VPOD_STATE_READY) {
      ASSIGN_OR_RETURN(const bool exists, FollowChange(context, state, vpod));
      if (exists && vpod.state() == state) return vpod;
    }
    const auto same = std::ranges::find(*changed.mutable_vpods(), vpod.uid(), &api::Vpod::uid);
    if (same != changed.mutable_vpods()->end()) *same = vpod;
  }
  return std::nullopt;
}

Result Apply(Context& context) {
  ASSIGN_OR_RETURN(api::ApplyLayoutRequest request, ReadRequest(context.arguments));
  api::ApplyLayoutResponse response;
  RETURN_IF_ERROR(ShowAndApply(context, request, response));
  std::optional<api::Vpod> late;
  if (ShouldWait(context)) {
    ASSIGN_OR_RETURN(late, Follow(context, response));
  }
  const bool confirmed = ShouldWait(context) && !late;
  Record record = ToRecord(response);
  for (Record& vpod : record.at("vpods")) {
    if (!confirmed || vpod.at("state") != "deleting") continue;
    vpod["state"] = "deleted";
    vpod["pending"] = Record::array();
  }
  if (!response.kept().empty() && context.format != "json") {
    context.out << fmt::format("kept, though the file lacks them (--prune deletes them): {}\n",
                               fmt::join(response.kept(), ", "));
  }
  const std::string changes = Counted(response.differences().size(), "difference");
  context.printer.PrintOutcome(record, response.differences().empty() ? "no difference"
                                       : IsDryRun(context)
                                           ? changes + " would be applied"
                                           : changes + (confirmed ? " applied" : " stored"));
  if (late) return StillPending(context, *late);
  return Exit::kDone;
}

std::vector<Command> ApplyCommands() {
  return {{
      .words = "apply",
      .help = "Make the vPods of a file, as one change",
      .options = WithChangeOptions({{.name = "-f,--file",
                                     .value = "FILE",
                                     .help = "The layout in YAML; - for standard input",
                                     .offer = Offer::kFiles},
                                    {"--prune", "", "Also delete the vPods that the file lacks"},
                                    {"--force", "", "Even if it interrupts programs"}}),
      .examples = {"apply -f layout.yaml --dry-run", "apply -f layout.yaml --prune",
                   "vpod list -o yaml"},
      .run = Apply,
  }};
}

const Family apply_family(ApplyCommands);

}  // namespace
}  // namespace ualink::ctl
