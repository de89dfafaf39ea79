// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/real_devices.h"

#include "daemon/manager/southbound/driver.h"
#include "daemon/manager/telemetry/node_streams.h"
#include "daemon/manager/telemetry/switch_counters.h"

namespace ualink {
namespace {

// For a stored address that an earlier run was allowed to dial, and this one is not.
class ForbiddenSwitch final : public SwitchDriver {
  void Apply(TableDelta) override {}
  void Reconnect() override {}
};

class RealDevices final : public DeviceBackend {
 public:
  explicit RealDevices(const ManagerConfig& config) : config_(config) {}

  bool simulated() const override { return false; }
  SwitchDialer dialer() override { return std::bind_front(&RealDevices::Dial, this); }
  std::unique_ptr<Instruments> MakeInstruments(TelemetryHub& hub) override {
    return MakeAgentInstruments(hub, SampleSwitches(hub, config_.switch_access));
  }

 private:
  std::unique_ptr<SwitchDriver> Dial(const std::string& address, Term term, bool claim,
                                     SwitchListener& listener) const {
    const absl::Status allowed = ParseAllowed(address, config_.transport.allows_tcp()).status();
    if (!allowed.ok()) {
      listener.OnLost(std::string(allowed.message()));
      return std::make_unique<ForbiddenSwitch>();
    }
    switches::Access access = config_.switch_access.For(address);
    access.highest_vlan = config_.settings.last_vlan;
    return switches::Dial(address, access, term, claim, listener,
                          switches::TimingFor(config_.settings.device_timeout));
  }

  const ManagerConfig& config_;
};

}  // namespace

std::unique_ptr<DeviceBackend> MakeRealDevices(const ManagerConfig& config) {
  return std::make_unique<RealDevices>(config);
}

}  // namespace ualink
