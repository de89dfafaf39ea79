// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/leader_session.h"

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "daemon/manager/api/fabric_service.h"
#include "daemon/manager/core/manager.h"
#include "daemon/manager/doctor/service.h"
#include "daemon/manager/simulated/simulator.h"
#include "daemon/manager/southbound/driver.h"
#include "daemon/manager/southbound/node/node_service.h"
#include "daemon/manager/telemetry/metrics.h"
#include "daemon/manager/telemetry/telemetry.h"

namespace ualink {
namespace {

// For a stored address that an earlier run was allowed to dial, and this one is not.
class ForbiddenSwitch final : public SwitchDriver {
  void Apply(TableDelta) override {}
  void Reconnect() override {}
};

SwitchDialer RealDialer(const ManagerConfig& config) {
  return [tcp_allowed = config.transport.allows_tcp(), access = config.switch_access](
             const std::string& address, Term term, bool claim,
             SwitchListener& listener) -> std::unique_ptr<SwitchDriver> {
    const absl::Status allowed = ParseAllowed(address, tcp_allowed).status();
    if (allowed.ok()) return switches::Dial(address, access.For(address), term, claim, listener);
    listener.OnLost(std::string(allowed.message()));
    return std::make_unique<ForbiddenSwitch>();
  };
}

class RunningSession final : public LeaderSession {
 public:
  absl::Status Start(const ManagerConfig& config, const std::optional<Rack>& rack,
                     std::unique_ptr<Store> store) {
    if (rack) simulator_ = std::make_unique<Simulator>(*rack);
    ASSIGN_OR_RETURN(manager_, Manager::Start(config.settings, rack.has_value(), std::move(store),
                                              rack ? simulator_->dialer() : RealDialer(config),
                                              config.etcd ? config.name : ""));
    telemetry_ = Telemetry::Start(*manager_, simulator_.get(), config.switch_access);
    metrics_ = MakeMetrics(telemetry_->hub(), CountEachKindOfFinding);
    for (const NamedService& one : {FabricApi(*manager_), NodeApi(*manager_), telemetry_->Api(),
                                    telemetry_->NodeApi(), DoctorApi(telemetry_->hub())}) {
      services_[one.name] = one.service;
    }
    const FabricRecord fabric = manager_->Read()->fabric;
    LogInfo("ualfmd {} {} domain {} in term {}", Version(),
            config.settings.observe_only ? "observes" : "manages", fabric.domain, fabric.term);
    if (rack) simulator_->ConnectNodes(*manager_);
    return absl::OkStatus();
  }

  Manager& manager() override { return *manager_; }
  grpc::Service& service(const std::string& name) override { return *services_.at(name); }
  prometheus::Collectable& metrics() override { return *metrics_; }

 private:
  std::unique_ptr<Simulator> simulator_;
  std::unique_ptr<Manager> manager_;
  std::unique_ptr<Telemetry> telemetry_;
  std::shared_ptr<prometheus::Collectable> metrics_;
  std::map<std::string, std::shared_ptr<grpc::Service>> services_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LeaderSession>> LeaderSession::Begin(const ManagerConfig& config,
                                                                    const std::optional<Rack>& rack,
                                                                    std::unique_ptr<Store> store) {
  auto session = std::make_unique<RunningSession>();
  RETURN_IF_ERROR(session->Start(config, rack, std::move(store)));
  return session;
}

}  // namespace ualink
