// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "common/net/switches/gnmi/access.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

// Reads the counters and the health of each switch that answers the manager, on a connection and a
// thread of its own. It claims no switch, and writes nothing.
std::unique_ptr<CounterSource> SampleSwitches(TelemetryHub& hub, switches::AccessList access);

}  // namespace ualink
