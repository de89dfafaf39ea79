// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/node/agent/agent_part.h"
#include "daemon/node/agent/shutdown_lock.h"

namespace ualink {

// Publishes the node on the system bus, and announces the shutdowns that logind signals there. It
// has a thread of its own, so a bus that is absent or hangs delays nothing else.
std::unique_ptr<AgentPart> MakeNodeBus(ShutdownAnnouncer announce);

}  // namespace ualink
