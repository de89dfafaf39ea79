// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "common/net/rpc/server.h"
#include "daemon/manager/southbound/gnmi/access.h"
#include "daemon/manager/telemetry/hub.h"

namespace ualink {

class Manager;
class Simulator;

// All of the manager's measuring. It has to outlive the servers of its services.
class Telemetry {
 public:
  // `simulator` is null for a real rack.
  static std::unique_ptr<Telemetry> Start(Manager& manager, Simulator* simulator,
                                          const switches::AccessList& access);
  virtual ~Telemetry() = default;

  virtual TelemetryHub& hub() = 0;
  virtual NamedService Api() = 0;
  virtual NamedService NodeApi() = 0;
};

}  // namespace ualink
