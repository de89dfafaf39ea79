// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "common/net/rpc/server.h"
#include "daemon/manager/config.h"
#include "daemon/manager/store/store.h"
#include "sim/rack.h"

namespace prometheus {
class Collectable;
}

namespace ualink {

class Manager;

// All that runs only while this manager leads. Each win starts from the store, as a restart does.
class LeaderSession {
 public:
  static constexpr std::array kApiServices = {
      "ualink.fabric.v1.Fabric", "ualink.telemetry.v1.Telemetry", "ualink.doctor.v1.Doctor"};
  static constexpr std::array kNodeServices = {"ualink.node.v1.NodeService",
                                               "ualink.telemetry.v1.NodeTelemetry"};

  // With `rack`, the devices are simulated.
  static absl::StatusOr<std::unique_ptr<LeaderSession>> Begin(const ManagerConfig& config,
                                                              const std::optional<Rack>& rack,
                                                              std::unique_ptr<Store> store);
  virtual ~LeaderSession() = default;

  virtual Manager& manager() = 0;
  // By one of the names above.
  virtual grpc::Service& service(const std::string& name) = 0;
  virtual prometheus::Collectable& metrics() = 0;
};

}  // namespace ualink
