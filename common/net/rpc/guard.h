// SPDX-License-Identifier: Apache-2.0
#pragma once

// Puts the Authorizer in front of every RPC of a gRPC server.

#include <memory>

#include "common/net/rpc/server.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace ualink::rpc {

class Authorizer;

// A service to register in place of `service`, which must outlive it. A call that is refused is not
// parsed, and reaches no handler.
absl::StatusOr<std::unique_ptr<grpc::Service>> Guarded(const NamedService& service,
                                                       Authorizer& authorizer);

// The handlers of health and reflection are private to gRPC and cannot be wrapped, so an
// interceptor cancels their refused calls.
void GuardBuiltInServices(grpc::ServerBuilder& builder, Authorizer& authorizer);

}  // namespace ualink::rpc
