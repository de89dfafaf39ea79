// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/changes.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "common/base/status_macros.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/members.h"
#include "daemon/manager/core/manager.h"
#include "daemon/manager/store/backup.h"
#include "daemon/manager/store/records.h"

namespace ualink {
namespace {

template <typename Message>
MemberList MembersOf(const Message& in) {
  MemberList list(std::vector<uint32_t>(in.accelerators().begin(), in.accelerators().end()));
  list.guids.assign(in.guids().begin(), in.guids().end());
  list.nodes.assign(in.nodes().begin(), in.nodes().end());
  return list;
}

template <typename Message>
Labels LabelsOf(const Message& in) {
  return {in.labels().begin(), in.labels().end()};
}

template <typename Message>
FloorRequest FloorOf(const Message& in) {
  return {in.bandwidth_floor().numerator(), in.bandwidth_floor().denominator()};
}

template <typename Message>
VpodSpec SpecOf(const Message& in) {
  return {in.name(),   MembersOf(in),  in.size(),  LabelsOf(in),
          FloorOf(in), in.encrypted(), in.tenant()};
}

using Decoded = absl::StatusOr<Request>;

Decoded RequestOf(const api::CreateVpodRequest& in) {
  CreateVpod create = SpecOf(in);
  create.force = in.force();
  return Request(std::move(create));
}

Decoded RequestOf(const api::DeleteVpodRequest& in) {
  return Request(DeleteVpod{in.name(), in.etag(), in.force()});
}

Decoded RequestOf(const api::AddMembersRequest& in) {
  return Request(AddMembers{in.name(), MembersOf(in), in.size(), in.force()});
}

Decoded RequestOf(const api::RemoveMembersRequest& in) {
  return Request(RemoveMembers{in.name(), MembersOf(in), in.force()});
}

Decoded RequestOf(const api::MoveMembersRequest& in) {
  return Request(MoveMembers{in.source(), in.target(), MembersOf(in), in.force()});
}

Decoded RequestOf(const api::UpdateVpodRequest& in) {
  UpdateVpod update{
      in.name(), LabelsOf(in), {in.remove_labels().begin(), in.remove_labels().end()}};
  if (in.has_bandwidth_floor()) update.floor = FloorOf(in);
  return Request(std::move(update));
}

Decoded RequestOf(const api::RotateKeyRequest& in) { return Request(RotateKey{in.name()}); }

Decoded RequestOf(const api::AssumeLinksRequest& in) {
  AssumeLinks links;
  for (const api::Cable& cable : in.cables()) {
    links.cables.push_back({cable.node(), cable.node_port(), cable.switch_(), cable.switch_port()});
  }
  return Request(std::move(links));
}

Decoded RequestOf(const api::ApplyLayoutRequest& in) {
  ApplyLayout layout{.force = in.force(), .prune = in.prune()};
  for (const api::VpodSpec& spec : in.vpods()) layout.vpods.push_back(SpecOf(spec));
  return Request(std::move(layout));
}

Decoded RequestOf(const api::DrainRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(DrainPart{part, in.force()});
}

Decoded RequestOf(const api::UndrainRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(UndrainPart{part, in.force()});
}

Decoded RequestOf(const api::ForgetRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(ForgetPart{part});
}

Decoded RequestOf(const api::ReclaimNodeRequest& in) { return Request(ReclaimNode{in.name()}); }

Decoded RequestOf(const api::RestoreRequest& in) {
  absl::StatusOr<Intent> backup = DecodeBackup(in.backup());
  if (backup.ok()) return Request(RestoreState{*std::move(backup), in.force()});
  return Refuse(Reason::kInvalidBackup,
                fmt::format("the backup cannot be used: {}; nothing was changed", backup.status()));
}

Decoded RequestOf(const api::AdoptRequest& in) { return Request(AdoptRack{in.force()}); }
Decoded RequestOf(const api::ResetRequest& in) { return Request(ResetRack{in.force()}); }

// What a dry run shows was never stored, so it has no etag, and no uid if it is new.
api::Vpod Describe(const Plan& plan, const VpodView& view, bool dry_run) {
  api::Vpod vpod = DescribeVpod(plan.fabric.id, view);
  if (!dry_run || !plan.change.vpods.contains(view.id)) return vpod;
  if (view.record.live()) vpod.clear_etag();
  const auto creates_it = [&](const Difference& difference) {
    return difference.kind == DifferenceKind::kCreate && difference.vpod == view.record.name;
  };
  if (std::ranges::any_of(plan.differences, creates_it)) vpod.clear_uid();
  return vpod;
}

// Sets whichever of the plan's results the response has a field for.
template <typename Response, typename ApiRequest>
Response Respond(const ApiRequest& request, const Plan& plan) {
  Response out;
  for (const VpodView& view : plan.vpods) {
    [[maybe_unused]] api::Vpod vpod = Describe(plan, view, request.options().validate_only());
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

// A field from a later release may be what keeps the change from doing harm.
absl::Status CheckKnown(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("this manager does not offer field {} of {}; upgrade ualfmd",
                              unknown.field(0).number(), message.GetDescriptor()->name()));
  }
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (!field->message_type() || field->is_map()) continue;
    if (!field->is_repeated()) RETURN_IF_ERROR(CheckKnown(reflection.GetMessage(message, field)));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      RETURN_IF_ERROR(CheckKnown(reflection.GetRepeatedMessage(message, field, i)));
    }
  }
  return absl::OkStatus();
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

}  // namespace

template <typename Response, typename ApiRequest>
absl::StatusOr<Response> MakeChange(Manager& manager, const std::string& caller,
                                    const std::string& tenant, const ApiRequest& request) {
  RETURN_IF_ERROR(CheckNameCount(CountNames(request)));
  RETURN_IF_ERROR(CheckKnown(request));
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

#define UALINK_CHANGE(Name)                                \
  template absl::StatusOr<api::Name##Response> MakeChange( \
      Manager&, const std::string&, const std::string&, const api::Name##Request&)
UALINK_CHANGE(CreateVpod);
UALINK_CHANGE(DeleteVpod);
UALINK_CHANGE(AddMembers);
UALINK_CHANGE(RemoveMembers);
UALINK_CHANGE(MoveMembers);
UALINK_CHANGE(UpdateVpod);
UALINK_CHANGE(RotateKey);
UALINK_CHANGE(ApplyLayout);
UALINK_CHANGE(Drain);
UALINK_CHANGE(Undrain);
UALINK_CHANGE(Forget);
UALINK_CHANGE(ReclaimNode);
UALINK_CHANGE(AssumeLinks);
UALINK_CHANGE(Restore);
UALINK_CHANGE(Adopt);
UALINK_CHANGE(Reset);
#undef UALINK_CHANGE

absl::StatusOr<api::BackupResponse> MakeBackup(Manager& manager,
                                               const api::BackupRequest& request) {
  const Intent present = manager.Export();
  if (request.replaced() && !present.replaced) {
    return Refuse(Reason::kNotFound, "no restore has replaced a state on this manager");
  }
  const Intent& intent = request.replaced() ? *present.replaced : present;
  api::BackupResponse out;
  out.set_backup(EncodeBackup(intent));
  if (out.backup().size() > kMaxBackupBytes) {
    return Refuse(Reason::kInvalidBackup,
                  fmt::format("a backup would be larger than {} MiB; delete vpods or labels",
                              kMaxBackupBytes >> 20));
  }
  for (const auto& [slot, node] : intent.nodes) {
    out.set_accelerators(out.accelerators() + static_cast<uint32_t>(node.accelerators.size()));
  }
  for (const auto& [id, vpod] : intent.vpods) out.set_vpods(out.vpods() + (vpod.live() ? 1 : 0));
  return out;
}

}  // namespace ualink
