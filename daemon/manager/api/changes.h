// SPDX-License-Identifier: Apache-2.0
// The path that every changing RPC takes: check the request, hand it to the manager, and fill the
// response from the plan. Nothing here is specific to one RPC.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "daemon/fabric/plan/members.h"
#include "daemon/manager/api/change_requests.h"
#include "daemon/manager/core/manager.h"
#include "daemon/manager/store/records.h"

namespace ualink {

// A vPod as the plan leaves it. A dry run stores nothing, so it gives no etag, and no new uid.
api::Vpod DescribePlanned(const Plan& plan, const VpodView& view, bool dry_run);
// Refuses fields from a newer client. Ignoring one, such as a precondition, could do harm.
absl::Status RejectUnknownFields(const google::protobuf::Message& message);
absl::StatusOr<api::BackupResponse> MakeBackup(Manager& manager, const api::BackupRequest& request);

// Sets whichever of the plan's results the response has a field for.
template <typename Response, typename ApiRequest>
Response Respond(const ApiRequest& request, const Plan& plan) {
  Response out;
  for (const VpodView& view : plan.vpods) {
    [[maybe_unused]] api::Vpod vpod =
        DescribePlanned(plan, view, request.options().validate_only());
    if constexpr (requires { out.vpod(); })
      *out.mutable_vpod() = std::move(vpod);
    else if constexpr (requires { out.vpods(); })
      *out.add_vpods() = std::move(vpod);
    else if constexpr (requires { out.source(); }) {
      *(vpod.name() == request.source() ? out.mutable_source() : out.mutable_target()) =
          std::move(vpod);
    }
  }
  if constexpr (requires { out.differences(); }) {
    SetDifferences(*out.mutable_differences(), plan.differences);
  }
  if constexpr (requires { out.losses(); }) SetLosses(*out.mutable_losses(), plan.losses);
  if constexpr (requires { out.kept(); })
    out.mutable_kept()->Assign(plan.kept.begin(), plan.kept.end());
  if constexpr (requires { out.interrupted(); }) {
    IdSet all;
    for (const Difference& one : plan.differences)
      all.insert(one.interrupted.begin(), one.interrupted.end());
    for (AcceleratorId id : all) out.add_interrupted(id.value());
  }
  if constexpr (requires { out.still_drained(); }) {
    for (const PartName& part : plan.still_drained) *out.add_still_drained() = DescribePart(part);
  }
  if constexpr (requires { out.etag(); }) out.set_etag(DomainEtag(plan.fabric));
  if constexpr (requires { out.term(); }) out.set_term(plan.fabric.term.value());
  if constexpr (requires { out.links(); }) out.set_links(plan.links);
  if constexpr (requires { out.detail(); }) out.set_detail(plan.events.at(0).text);
  return out;
}

template <typename Message>
size_t CountNames(const Message& in) {
  size_t names = 0;
  if constexpr (requires { in.guids(); }) names = in.guids().size() + in.nodes().size();
  if constexpr (requires { in.vpods(); }) {
    for (const api::VpodSpec& spec : in.vpods()) names += CountNames(spec);
  }
  return names;
}

// The same bytes for the same change, however the caller ordered its IDs and labels.
template <typename ApiRequest>
std::string Fingerprint(ApiRequest request) {
  request.clear_options();
  if constexpr (requires { request.accelerators(); }) {
    auto& ids = *request.mutable_accelerators();
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  std::string bytes = request.GetTypeName();
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&coded);
  }
  return DigestOf(bytes);
}

// `caller` goes into the event log. `tenant` is empty unless the caller is a tenant.
template <typename Response, typename ApiRequest>
absl::StatusOr<Response> MakeChange(Manager& manager, const std::string& caller,
                                    const std::string& tenant, const ApiRequest& request) {
  RETURN_IF_ERROR(CheckNameCount(CountNames(request)));
  RETURN_IF_ERROR(RejectUnknownFields(request));
  const api::ChangeOptions& options = request.options();
  ChangeRequest change{.etags = {options.etags().begin(), options.etags().end()},
                       .validate_only = options.validate_only(),
                       .origin = {caller, options.request_id()},
                       .tenant = tenant,
                       .fingerprint = Fingerprint(request),
                       .answer = [&](const Plan& plan) {
                         return Respond<Response>(request, plan).SerializeAsString();
                       }};
  ASSIGN_OR_RETURN(change.change, RequestOf(request));
  ASSIGN_OR_RETURN(const std::string answer, manager.Change(change));
  Response response;
  response.ParseFromString(answer);
  return response;
}

}  // namespace ualink
