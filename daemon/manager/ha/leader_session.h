// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>

#include "daemon/manager/doctor/monitor.h"
#include "daemon/manager/ha/device_backend.h"
#include "daemon/manager/history/recorder.h"
#include "daemon/manager/pki/expiry.h"
#include "daemon/manager/pki/revocation_keeper.h"
#include "daemon/manager/telemetry/metrics.h"
#include "daemon/manager/telemetry/telemetry.h"

namespace ualink {

// Everything that runs only while this manager leads: the Manager, its telemetry, and their gRPC
// services. Each time it becomes leader, a new session starts from the store, as after a restart.
class LeaderSession {
 public:
  static constexpr std::array kApiServices = {
      "ualink.fabric.v1.Fabric", "ualink.telemetry.v1.Telemetry", "ualink.doctor.v1.Doctor",
      "ualink.history.v1.History", "ualink.pki.v1.Pki"};
  static constexpr std::array kNodeServices = {"ualink.node.v1.NodeService",
                                               "ualink.telemetry.v1.NodeTelemetry"};

  // `elected_name` is this manager's name if it won an election in etcd, and otherwise empty.
  static absl::StatusOr<std::unique_ptr<LeaderSession>> Begin(
      const Settings& settings, const std::string& elected_name,
      std::unique_ptr<DeviceBackend> devices, std::unique_ptr<Store> store,
      ManagerCredentials credentials);

  // See Reconciler::Reconfigure().
  void Reconfigure(const Settings& settings);

  Manager& manager() { return *manager_; }
  // By one of the names above.
  grpc::Service& service(const std::string& name) { return *services_.at(name); }
  prometheus::Collectable& metrics() { return *metrics_; }

 private:
  LeaderSession(std::unique_ptr<DeviceBackend> devices, std::unique_ptr<Manager> manager,
                ManagerCredentials credentials, Duration certificate_notice);

  const std::unique_ptr<DeviceBackend> devices_;
  const std::unique_ptr<Manager> manager_;
  RevocationKeeper revocations_;
  ExpiryMonitor expiry_;
  Telemetry telemetry_;
  doctor::Monitor monitor_;
  const std::shared_ptr<prometheus::Collectable> metrics_;
  history::Recorder history_{*manager_, telemetry_.hub()};
  std::map<std::string, std::shared_ptr<grpc::Service>> services_;
};

}  // namespace ualink
