// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/rpc/caller.h"
#include "common/net/rpc/listener.h"
#include "common/net/tls/transport.h"

namespace grpc {
class ServerContext;
class Service;
}  // namespace grpc

namespace ualink {

struct NamedService {
  std::shared_ptr<grpc::Service> service;
  std::string name;  // its service_full_name()
  // In place of `service`, for one that exists only while this manager leads: returns it for the
  // length of one call, or the reason why the call is UNAVAILABLE.
  std::function<absl::StatusOr<std::shared_ptr<grpc::Service>>(grpc::ServerContext&, rpc::CallKind)>
      acquire;
};

struct ServerOptions {
  // Without them, TCP is in plain text.
  std::shared_ptr<tls::Credentials> credentials;
  rpc::LocalRoles local;
  size_t max_message_bytes = rpc::kLargestMessageBytes;
  // Generous, because a host that is merely overloaded must not be taken for dead.
  std::chrono::seconds ping_every{15};
  std::chrono::seconds ping_timeout{25};
  // For the calls in progress to end by themselves, when the server stops.
  std::chrono::milliseconds grace{0};
  std::span<const rpc::Rule> rules = rpc::AllRules();
};

// gRPC services on one listener, with the standard health service and reflection. Every call has to
// pass the rules and its caller's limits.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(Listener listener,
                                                       std::vector<NamedService> services,
                                                       const ServerOptions& options = {});
  // Cancels the calls in progress, and waits for their handlers.
  virtual ~Server() = default;

  // Sets the health status of the services that have `acquire`. At first they are not serving.
  virtual void SetServing(bool serving) = 0;
  // Also opens a Unix socket to just these groups, and ends the connections whose role has changed.
  virtual absl::Status SetLocalRoles(const rpc::LocalRoles& local) = 0;
};

}  // namespace ualink
