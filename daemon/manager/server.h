// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/manager/listener.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace ualink {

struct NamedService {
  std::shared_ptr<grpc::Service> service;
  std::string name;  // its service_full_name()
};

// Room for a backup of 64 MiB.
inline constexpr int kMaxApiMessageBytes = 65 << 20;
inline constexpr int kMaxNodeMessageBytes = 8 << 20;

// gRPC services on one listener, with the standard health service and reflection.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(Listener listener,
                                                       std::vector<NamedService> services,
                                                       int max_message_bytes = kMaxApiMessageBytes);
  // Cancels the calls in progress, and waits for their handlers.
  virtual ~Server() = default;
};

class Manager;

// The public API.
NamedService FabricApi(Manager& manager);
// The node protocol.
NamedService NodeApi(Manager& manager);

}  // namespace ualink
