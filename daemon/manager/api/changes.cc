// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/changes.h"

namespace ualink {

api::Vpod DescribePlanned(const Plan& plan, const VpodView& view, bool dry_run) {
  api::Vpod vpod = DescribeVpod(plan.fabric.id, view);
  if (!dry_run || !plan.change.vpods.contains(view.id)) return vpod;
  if (view.record.live()) vpod.clear_etag();
  const auto creates_it = [&](const Difference& difference) {
    return difference.kind == DifferenceKind::kCreate && difference.vpod == view.record.name;
  };
  if (std::ranges::any_of(plan.differences, creates_it)) vpod.clear_uid();
  return vpod;
}

absl::Status RejectUnknownFields(const google::protobuf::Message& message) {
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
    if (!field->is_repeated())
      RETURN_IF_ERROR(RejectUnknownFields(reflection.GetMessage(message, field)));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      RETURN_IF_ERROR(RejectUnknownFields(reflection.GetRepeatedMessage(message, field, i)));
    }
  }
  return absl::OkStatus();
}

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
