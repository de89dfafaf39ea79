// SPDX-License-Identifier: Apache-2.0
// Turns an absl::Status into the end of a public gRPC call.
#pragma once

#include <grpcpp/server_context.h>

#include "common/net/rpc/metadata.h"
#include "common/net/rpc/status.h"
#include "daemon/manager/api/messages.h"

namespace ualink {

inline void AddReason(grpc::ServerContext& context, const absl::Status& status) {
  if (const std::optional<Reason> reason = ReasonOf(status)) {
    context.AddTrailingMetadata(rpc::kReasonKey, api::ErrorReason_Name(ToApi(*reason)));
  }
}

// Ends a call of the public API with the status, and with its reason if it has one.
inline grpc::Status Fail(grpc::ServerContext& context, const absl::Status& status) {
  AddReason(context, status);
  return rpc::ToGrpc(status);
}

template <typename Response>
grpc::Status Reply(grpc::ServerContext& context, absl::StatusOr<Response> response, Response& out) {
  if (!response.ok()) return Fail(context, response.status());
  out = *std::move(response);
  return grpc::Status::OK;
}

}  // namespace ualink
