// SPDX-License-Identifier: Apache-2.0
#pragma once

// How a manager is doing, whether or not it leads. The office outlives what these give.

#include <memory>
#include <string>

#include "common/base/supervision.h"

namespace prometheus {
class Collectable;
}

namespace ualink {

class LeaderController;

HealthCheck VitalsOf(LeaderController& controller);

// A standby has only those of the election.
std::shared_ptr<prometheus::Collectable> MetricsOf(LeaderController& controller,
                                                   std::string domain);

}  // namespace ualink
