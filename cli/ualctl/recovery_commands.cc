// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/files.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/poll.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

Result Backup(Context& context) {
  const std::string path = context.arguments.Text("FILE");
  api::BackupRequest request;
  request.set_replaced(context.arguments.Given("--replaced"));
  if (request.replaced()) RETURN_IF_ERROR(CheckOffered(context, request));
  api::BackupResponse response;
  RETURN_IF_ERROR(context.client.Call(request, response));
  if (path == "-") {
    context.out << response.backup();
    return Exit::kDone;
  }
  RETURN_IF_ERROR(WriteOutput(path, response.backup()));
  context.printer.PrintOutcome(
      {{"file", path}, {"accelerators", response.accelerators()}, {"vpods", response.vpods()}},
      fmt::format("wrote {}: {}, {}", path, Counted(response.accelerators(), "accelerator"),
                  Counted(response.vpods(), "vpod")));
  return Exit::kDone;
}

void Print(Context& context, const Client::Message& response, std::string_view sentence) {
  const Record record = ToRecord(response);
  context.printer.PrintDifferences(record.at("differences"));
  context.printer.PrintOutcome(record, sentence);
}

Result Restore(Context& context) {
  const std::string path = context.arguments.Text("FILE");
  api::RestoreRequest request;
  ASSIGN_OR_RETURN(*request.mutable_backup(), ReadInput(path, kMaxBackupBytes));
  request.set_force(context.arguments.Given("--force"));
  api::RestoreResponse response;
  const absl::Status status = SendChange(context, request, response);
  if (absl::IsInvalidArgument(status)) return Annotate(status, InputName(path));
  RETURN_IF_ERROR(status);
  Print(context, response,
        IsDryRun(context) ? "the backup would be restored"
                          : "the backup is restored, and writes are held; check ualctl status, "
                            "then run ualctl adopt");
  return Exit::kDone;
}

template <typename Request, typename Response>
Result TakeOver(const std::string& verb, Context& context) {
  Request request;
  request.set_force(context.arguments.Given("--force"));
  Response response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  Print(context, response,
        fmt::format("the rack {} {}, in term {}", IsDryRun(context) ? "would be" : "is", verb,
                    response.term()));
  if (!ShouldWait(context)) return Exit::kDone;

  api::Status domain;
  const absl::Status status =
      Poll(context.client, api::GetStatusRequest(), domain, std::mem_fn(&api::Status::settled));
  if (!status.ok()) return Annotate(status, "the change is stored, but not confirmed");
  if (domain.settled()) return Exit::kDone;
  return StillPending(context, "the rack", ToRecord(domain).at("pending"), "status --wait");
}

std::vector<Command> RecoveryCommands() {
  return {
      {"backup",
       "Save the parts, vPods and drains in a file",
       {{.name = "FILE", .help = "Where to; - for standard output", .offer = Offer::kFiles},
        {"--replaced", "", "The state that the last restore replaced"}},
       {"backup rack.backup"},
       Backup},
      {"restore",
       "Replace the manager's state with a backup",
       WithChangeOptions(
           {{.name = "FILE", .help = "The backup; - for standard input", .offer = Offer::kFiles},
            {"--force", "", "Even if the present state is sound"}},
           Waits::kNo),
       {"restore rack.backup --dry-run", "restore rack.backup"},
       Restore},
      {"adopt",
       "Take over the rack with the vPods that it runs",
       WithChangeOptions({{"--force", "", "Even if it ends what the devices do not show whole"}}),
       {"adopt --dry-run", "adopt"},
       std::bind_front(TakeOver<api::AdoptRequest, api::AdoptResponse>, "adopted")},
      {"reset",
       "Take over the rack, and delete every vPod",
       WithChangeOptions({{"--force", "", "Needed if there is any vPod or drain"}}),
       {"reset --force --dry-run", "reset --force"},
       std::bind_front(TakeOver<api::ResetRequest, api::ResetResponse>, "reset")},
  };
}

const Family recovery_family(RecoveryCommands);

}  // namespace
}  // namespace ualink::ctl
