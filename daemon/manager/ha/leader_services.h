// SPDX-License-Identifier: Apache-2.0
#pragma once

// The gRPC services of a manager, leader or standby. The controller outlives all of them.

#include <vector>

#include "common/net/rpc/server.h"

namespace ualink {

class LeaderController;

// The election's services, and the current LeaderSession's. A standby refuses calls to the latter.
std::vector<NamedService> ServicesForApi(LeaderController& controller);
std::vector<NamedService> ServicesForNodes(LeaderController& controller);

}  // namespace ualink
