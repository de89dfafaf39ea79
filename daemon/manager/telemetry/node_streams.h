// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

// Measures a real rack: its nodes through their agents' telemetry streams, from the first Tick on,
// and its switches through `switches`.
std::unique_ptr<Instruments> MakeAgentInstruments(TelemetryHub& hub,
                                                  std::unique_ptr<CounterSource> switches);

}  // namespace ualink
