// SPDX-License-Identifier: Apache-2.0
// Turns the request of each RPC that changes the fabric into the reconciler's Request. A new such
// RPC needs one overload of RequestOf here; fabric_service.cc lists the steps.
#pragma once

#include "common/base/status_macros.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/manager/api/messages.h"
#include "daemon/manager/store/backup.h"

namespace ualink {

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
  return {in.name(),   MembersOf(in),  in.size(),   LabelsOf(in),
          FloorOf(in), in.encrypted(), in.tenant(), in.reduce()};
}

inline absl::StatusOr<Request> RequestOf(const api::CreateVpodRequest& in) {
  CreateVpod create = SpecOf(in);
  create.force = in.force();
  constexpr int kMaxTests = 1024;
  if (in.tests_size() > kMaxTests) {
    return RefuseVpod(Reason::kInvalidRequest, in.name(), "would test {} parts; name at most {}",
                      in.tests_size(), kMaxTests);
  }
  for (const api::Part& part : in.tests()) {
    ASSIGN_OR_RETURN(create.tests.emplace_back(), FromApi(part));
  }
  return Request(std::move(create));
}

inline absl::StatusOr<Request> RequestOf(const api::DeleteVpodRequest& in) {
  return Request(DeleteVpod{in.name(), in.etag(), in.force()});
}

inline absl::StatusOr<Request> RequestOf(const api::AddMembersRequest& in) {
  return Request(AddMembers{in.name(), MembersOf(in), in.size(), in.force()});
}

inline absl::StatusOr<Request> RequestOf(const api::RemoveMembersRequest& in) {
  return Request(RemoveMembers{in.name(), MembersOf(in), in.force()});
}

inline absl::StatusOr<Request> RequestOf(const api::MoveMembersRequest& in) {
  return Request(MoveMembers{in.source(), in.target(), MembersOf(in), in.force()});
}

inline absl::StatusOr<Request> RequestOf(const api::UpdateVpodRequest& in) {
  UpdateVpod update{
      in.name(), LabelsOf(in), {in.remove_labels().begin(), in.remove_labels().end()}};
  if (in.has_bandwidth_floor()) update.floor = FloorOf(in);
  if (in.has_reduce()) update.reduce = in.reduce();
  return Request(std::move(update));
}

inline absl::StatusOr<Request> RequestOf(const api::RotateKeyRequest& in) {
  return Request(RotateKey{in.name()});
}

inline absl::StatusOr<Request> RequestOf(const api::AssumeLinksRequest& in) {
  AssumeLinks links;
  for (const api::Cable& cable : in.cables()) {
    links.cables.push_back({cable.node(), cable.node_port(), cable.switch_(), cable.switch_port()});
  }
  return Request(std::move(links));
}

inline absl::StatusOr<Request> RequestOf(const api::ApplyLayoutRequest& in) {
  ApplyLayout layout{.force = in.force(), .prune = in.prune()};
  for (const api::VpodSpec& spec : in.vpods()) layout.vpods.push_back(SpecOf(spec));
  return Request(std::move(layout));
}

inline absl::StatusOr<Request> RequestOf(const api::DrainRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(DrainPart{part, in.force(), in.reason()});
}

inline absl::StatusOr<Request> RequestOf(const api::UndrainRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(UndrainPart{part, in.force()});
}

inline absl::StatusOr<Request> RequestOf(const api::ForgetRequest& in) {
  ASSIGN_OR_RETURN(const PartName part, FromApi(in.part()));
  return Request(ForgetPart{part});
}

inline absl::StatusOr<Request> RequestOf(const api::ReclaimNodeRequest& in) {
  return Request(ReclaimNode{in.name()});
}

inline absl::StatusOr<Request> RequestOf(const api::RestoreRequest& in) {
  absl::StatusOr<Intent> backup = DecodeBackup(in.backup());
  if (backup.ok()) return Request(RestoreState{*std::move(backup), in.force()});
  return Refuse(Reason::kInvalidBackup,
                fmt::format("the backup cannot be used: {}; nothing was changed", backup.status()));
}

inline absl::StatusOr<Request> RequestOf(const api::AdoptRequest& in) {
  return Request(AdoptRack{in.force()});
}
inline absl::StatusOr<Request> RequestOf(const api::ResetRequest& in) {
  return Request(ResetRack{in.force()});
}

}  // namespace ualink
