// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <memory>

#include "daemon/node/agent/agent_part.h"

namespace ualink {

class Instruments;

// Reports counters and background probes to the manager, and runs the checks that it asks for.
// A `probe_interval` of zero turns background probes off.
std::unique_ptr<AgentPart> MakeTelemetryPart(Instruments& instruments,
                                             std::chrono::milliseconds probe_interval);

}  // namespace ualink
