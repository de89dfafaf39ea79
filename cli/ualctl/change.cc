// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/change.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
using google::protobuf::DynamicCastToGenerated;

std::string RandomRequestId() {
  std::random_device random;
  return fmt::format("ualctl-{:08x}{:08x}{:08x}", random(), random(), random());
}

api::ChangeOptions& OptionsOf(Client::Message& request) {
  return *DynamicCastToGenerated<api::ChangeOptions>(request.GetReflection()->MutableMessage(
      &request, request.GetDescriptor()->FindFieldByName("options")));
}

}  // namespace

std::vector<Option> WithChangeOptions(std::vector<Option> own, Waits waits) {
  own.push_back({"--dry-run", "", "Let the manager check it, and change nothing"});
  if (waits == Waits::kYes) {
    own.push_back({"--no-wait", "", "Return once it is stored, before devices confirm"});
  }
  own.push_back({"--request-id", "ID", "A repeat with this ID gives the first result"});
  own.push_back({"--etag", "ETAG", "Only if the vPod or domain still has this etag", true});
  return own;
}

absl::Status Annotate(const absl::Status& status, std::string_view prefix) {
  return {status.code(), fmt::format("{}: {}", prefix, status)};
}

absl::Status CheckOffered(Context& context, const Client::Message& request) {
  // The value that a manager without the capability "losses" takes each flag to have.
  struct Flag {
    const char* request;
    const char* name;
    bool assumed;
  };
  static constexpr Flag kFlags[] = {{"ApplyLayoutRequest", "prune", true},
                                    {"RestoreRequest", "force", true},
                                    {"AdoptRequest", "force", true},
                                    {"ResetRequest", "force", true},
                                    {"BackupRequest", "replaced", false}};
  // Reading the status first also separates two failures: a manager that was absent, so that
  // nothing changed, and one that was lost during the change.
  context.client.RefuseStale();
  api::Status domain;
  if (absl::Status status = context.client.Call(api::GetStatusRequest(), domain); !status.ok()) {
    return Annotate(status, "nothing was changed");
  }
  if (std::ranges::count(domain.capabilities(), "losses") > 0) return absl::OkStatus();
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  for (const Flag& flag : kFlags) {
    if (type.name() != flag.request ||
        request.GetReflection()->GetBool(request, type.FindFieldByName(flag.name)) == flag.assumed)
      continue;
    return absl::UnimplementedError(
        fmt::format("nothing was changed: this manager does not offer that {} --{}; upgrade ualfmd",
                    flag.assumed ? "without" : "with", flag.name));
  }
  return absl::OkStatus();
}

absl::Status SendChange(Context& context, Client::Message& request, Client::Message& response) {
  const Arguments& arguments = context.arguments;
  api::ChangeOptions& options = OptionsOf(request);
  options.set_request_id(arguments.Given("--request-id") ? arguments.Text("--request-id")
                                                         : RandomRequestId());
  options.set_validate_only(IsDryRun(context));
  std::string repeat = "--request-id " + Quoted(options.request_id());
  for (const std::string& etag : options.etags()) repeat += " --etag " + Quoted(etag);
  for (const std::string& etag : arguments.Texts("--etag")) options.add_etags(etag);

  RETURN_IF_ERROR(CheckOffered(context, request));
  absl::Status status = context.client.Call(request, response);
  if (status.ok() && IsDryRun(context)) {
    context.printer.PrintLosses(ToRecord(response).value("losses", Record::array()));
  }
  if (!absl::IsDeadlineExceeded(status) || IsDryRun(context)) return status;
  return Annotate(status, "the outcome is unknown; repeat with " + repeat);
}

absl::Status StillPending(const Context& context, std::string_view subject, const Record& pending,
                          std::string_view follow) {
  return absl::DeadlineExceededError(fmt::format(
      "{}: timed out after {}, waiting for {}; the change is stored and goes on: follow it with "
      "ualctl {}",
      subject, absl::FormatDuration(context.client.timeout()), SummariseConditions(pending),
      follow));
}

}  // namespace ualink::ctl
