// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "common/net/rpc/server.h"
#include "daemon/manager/config.h"
#include "daemon/manager/ha/leader_controller.h"

namespace ualink {

// Puts into force what can change of `fresh` while the manager runs, and makes it part of
// `running`. After an error nothing has changed. The outcome is logged, and on the leader it is an
// event.
void Reload(const absl::StatusOr<ManagerConfig>& fresh, ManagerConfig& running,
            LeaderController& controller, const std::vector<std::unique_ptr<Server>>& api_servers);

}  // namespace ualink
