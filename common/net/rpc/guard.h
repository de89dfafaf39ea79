// SPDX-License-Identifier: Apache-2.0
#pragma once

// Puts the gate in front of every RPC of a gRPC server.

#include <memory>

#include "common/net/rpc/server.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace ualink::rpc {

class Authorizer;

// A service to register in place of this one, which outlives it. A call that the gate refuses is
// not parsed, and reaches no handler.
absl::StatusOr<std::unique_ptr<grpc::Service>> Guarded(const NamedService& service,
                                                       Authorizer& authorizer);

// Health and reflection are out of reach inside gRPC, so a refused call of theirs is cancelled.
void GuardBuiltInServices(grpc::ServerBuilder& builder, Authorizer& authorizer);

}  // namespace ualink::rpc
