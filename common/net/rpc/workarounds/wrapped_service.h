// SPDX-License-Identifier: Apache-2.0
#pragma once

// Runs our code before each handler of a gRPC service, by wrapping the handlers through the
// internal interface that generated services use. See README.md.

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>

#include <functional>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace ualink::rpc {

// A call whose request has not been parsed. A filter must call either `serve` or `refuse`, once.
struct PendingCall {
  grpc::ServerContext& context;
  size_t request_bytes;  // 0 if the client streams
  absl::FunctionRef<void(grpc::Service&)> serve;
  // Any code but RESOURCE_EXHAUSTED and UNAVAILABLE is sent as PERMISSION_DENIED.
  absl::FunctionRef<void(const absl::Status&)> refuse;
};

using CallFilter = std::function<void(const PendingCall&)>;

// A service with the methods of the service `name`, each of which only runs its filter.
// `make_filter` is called now, with each method's path: "/SERVICE/METHOD".
absl::StatusOr<std::unique_ptr<grpc::Service>> WrapService(
    const std::string& name, absl::FunctionRef<CallFilter(const std::string& path)> make_filter);

}  // namespace ualink::rpc
