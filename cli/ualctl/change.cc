// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/change.h"

#include <algorithm>
#include <random>

#include "cli/ualctl/cells.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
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

// A manager whose domain has no etag has only two changes, and would silently ignore the fields
// that they have gained since.
absl::Status FitToManagerWithoutEtags(Client::Message& request) {
  api::ChangeOptions& options = OptionsOf(request);
  auto* removal = DynamicCastToGenerated<api::DeleteVpodRequest>(&request);
  const auto* creation = DynamicCastToGenerated<api::CreateVpodRequest>(&request);
  if (removal != nullptr && options.etags_size() == 1) {
    removal->set_etag(options.etags(0));
    options.clear_etags();
  }
  if ((removal == nullptr && creation == nullptr) ||
      (options.etags().empty() &&
       (creation == nullptr || (creation->guids().empty() && creation->nodes().empty() &&
                                !creation->has_bandwidth_floor())))) {
    return absl::OkStatus();
  }
  return absl::UnimplementedError(
      "nothing was changed: this manager does not offer the domain's etag, bandwidth floors, or "
      "members by GUID or node; upgrade ualfmd, or leave those out");
}

template <typename Spec>
bool NeedsTenancy(const Spec& spec) {
  return spec.encrypted() || !spec.tenant().empty();
}

// An earlier manager would ignore these fields, and make a vPod that is in the clear and nobody's.
absl::Status CheckTenancyOffered(const api::Status& domain, const Client::Message& request) {
  const auto* creation = DynamicCastToGenerated<api::CreateVpodRequest>(&request);
  const auto* layout = DynamicCastToGenerated<api::ApplyLayoutRequest>(&request);
  const bool needed =
      (creation != nullptr && NeedsTenancy(*creation)) ||
      (layout != nullptr && std::ranges::any_of(layout->vpods(), NeedsTenancy<api::VpodSpec>));
  if (!needed || std::ranges::count(domain.capabilities(), "encryption") > 0)
    return absl::OkStatus();
  return absl::UnimplementedError(
      "nothing was changed: this manager offers neither encryption nor tenants; upgrade ualfmd");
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

absl::Status SendChange(Context& context, Client::Message& request, Client::Message& response) {
  const Arguments& arguments = context.arguments;
  api::ChangeOptions& options = OptionsOf(request);
  options.set_request_id(arguments.Given("--request-id") ? arguments.Text("--request-id")
                                                         : RandomRequestId());
  options.set_validate_only(IsDryRun(context));
  std::string repeat = "--request-id " + Quoted(options.request_id());
  for (const std::string& etag : options.etags()) repeat += " --etag " + Quoted(etag);
  for (const std::string& etag : arguments.Texts("--etag")) options.add_etags(etag);

  // Asking something harmless first tells a manager that is absent from one that was lost with the
  // change in its hands.
  context.client.RefuseStale();
  api::Status domain;
  if (absl::Status status = context.client.Call(api::GetStatusRequest(), domain); !status.ok()) {
    return Annotate(status, "nothing was changed");
  }
  if (domain.etag().empty()) RETURN_IF_ERROR(FitToManagerWithoutEtags(request));
  RETURN_IF_ERROR(CheckTenancyOffered(domain, request));
  absl::Status status = context.client.Call(request, response);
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
