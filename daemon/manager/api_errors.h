// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <grpcpp/server_context.h>

#include "daemon/manager/api_messages.h"
#include "daemon/rpc/metadata.h"
#include "daemon/rpc/status.h"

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

}  // namespace ualink
