// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <prometheus/collectable.h>

// The watchdog check and metrics of a manager, leader or standby. The controller outlives both.

#include <memory>
#include <string>

#include "common/base/supervision.h"
#include "daemon/manager/pki/expiry.h"

namespace ualink {

class LeaderController;

HealthCheck HealthCheckOf(LeaderController& controller);

// A standby has only the election's metrics.
std::shared_ptr<prometheus::Collectable> MetricsOf(LeaderController& controller, std::string domain,
                                                   ManagerCredentials credentials);

}  // namespace ualink
