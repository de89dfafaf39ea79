// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "daemon/common/address.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace ualink {

// One gRPC service on a listener of its own, with the standard health service and reflection.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Address& address,
                                                       std::shared_ptr<grpc::Service> service,
                                                       const std::string& service_name);
  // Cancels the calls in progress, and waits for their handlers.
  ~Server();

 private:
  Server(std::shared_ptr<grpc::Service> service, std::unique_ptr<grpc::Server> server);

  std::shared_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

class Manager;

// The public API.
absl::StatusOr<std::unique_ptr<Server>> ServeFabric(const Address& address, Manager& manager);
// The node protocol.
absl::StatusOr<std::unique_ptr<Server>> ServeNodes(const Address& address, Manager& manager);

}  // namespace ualink
