// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <thread>

#include "daemon/manager/core/manager.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

// Runs the manager's measuring: a thread that drives the instruments each second, the hub that
// collects their samples, and the gRPC services. It has to outlive the servers of those services.
class Telemetry {
 public:
  using InstrumentsFactory = std::function<std::unique_ptr<Instruments>(TelemetryHub&)>;

  Telemetry(Manager& manager, const InstrumentsFactory& make_instruments);

  TelemetryHub& hub() { return hub_; }
  NodeTasks& nodes() { return *instruments_; }
  // The public Telemetry service, and those for node agents.
  std::vector<NamedService> Services();

 private:
  void Run(const std::stop_token& stop);
  void FollowLinks();
  void ConfirmPlannedLinks(const AcceleratorView& view, const LinkWindow& window, Time now);

  Manager& manager_;
  TelemetryHub hub_;
  const std::unique_ptr<Instruments> instruments_;
  // Only the ticker uses these two.
  std::weak_ptr<const Snapshot> followed_;  // Weak, so as not to keep old views of the rack.
  bool has_planned_links_ = false;
  std::jthread ticker_;
};

}  // namespace ualink
