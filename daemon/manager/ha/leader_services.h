// SPDX-License-Identifier: Apache-2.0
#pragma once

// What a manager serves whether or not it leads. The office outlives all of it.

#include <vector>

#include "common/net/rpc/server.h"

namespace ualink {

class LeaderController;

// The election's own services, and those of whichever tenure there is.
std::vector<NamedService> ServicesForApi(LeaderController& controller);
std::vector<NamedService> ServicesForNodes(LeaderController& controller);

}  // namespace ualink
