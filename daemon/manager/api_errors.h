// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <grpcpp/server_context.h>

#include "daemon/manager/api_messages.h"

namespace ualink {

// Ends a call of the public API with the status, and with its reason if it has one.
inline grpc::Status Fail(grpc::ServerContext& context, const absl::Status& status) {
  if (const std::optional<Reason> reason = ReasonOf(status)) {
    context.AddTrailingMetadata("ualink-error-reason", api::ErrorReason_Name(ToApi(*reason)));
  }
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace ualink
