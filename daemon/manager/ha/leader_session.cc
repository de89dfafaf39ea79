// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/leader_session.h"

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "daemon/manager/api/fabric_service.h"
#include "daemon/manager/doctor/service.h"
#include "daemon/manager/history/service.h"
#include "daemon/manager/pki/service.h"
#include "daemon/manager/southbound/node/node_service.h"

namespace ualink {

absl::StatusOr<std::unique_ptr<LeaderSession>> LeaderSession::Begin(
    const Settings& settings, const std::string& elected_name,
    std::unique_ptr<DeviceBackend> devices, std::unique_ptr<Store> store,
    ManagerCredentials credentials) {
  ASSIGN_OR_RETURN(std::unique_ptr<Manager> manager,
                   Manager::Start(settings, devices->simulated(), std::move(store),
                                  devices->dialer(), elected_name));
  const FabricRecord fabric = manager->Read()->fabric;
  LogInfo("ualfmd {} {} domain {} in term {}", Version(),
          settings.observe_only ? "observes" : "manages", fabric.domain, fabric.term);
  return std::unique_ptr<LeaderSession>(new LeaderSession(
      std::move(devices), std::move(manager), std::move(credentials), settings.certificate_notice));
}

void LeaderSession::Reconfigure(const Settings& settings) {
  manager_->Reconfigure(settings);
  expiry_.SetNotice(settings.certificate_notice);
}

LeaderSession::LeaderSession(std::unique_ptr<DeviceBackend> devices,
                             std::unique_ptr<Manager> manager, ManagerCredentials credentials,
                             Duration certificate_notice)
    : devices_(std::move(devices)),
      manager_(std::move(manager)),
      revocations_(*manager_, credentials.rack),
      expiry_(*manager_, std::move(credentials), certificate_notice),
      telemetry_(*manager_, std::bind_front(&DeviceBackend::MakeInstruments, devices_.get())),
      monitor_(*manager_, telemetry_.hub(), telemetry_.nodes()),
      metrics_(MakeMetrics(telemetry_.hub(), doctor::kKindNames)) {
  std::vector<NamedService> services = telemetry_.Services();
  services.insert(services.end(),
                  {FabricApi(*manager_), NodeApi(*manager_), DoctorApi(telemetry_.hub())});
  services.push_back(HistoryApi(*manager_, history_));
  services.push_back(PkiApi(*manager_, revocations_));
  for (const NamedService& one : services) services_[one.name] = one.service;
  devices_->ConnectNodes(*manager_);
}

}  // namespace ualink
