// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "common/domain/timing.h"
#include "sim/rack.h"

namespace ualink::doctor {

struct AgeingOutcome {
  // For each link that degraded: for how long it had been named when it began to lose frames.
  std::vector<Duration> warnings;
  size_t steady_links = 0;
  std::vector<std::string> false_findings;
};

// Up to a week of a rack in which one link in 25 degrades, tenfold every 1 to 24 hours. Each gets a
// new cable when it begins to lose frames.
AgeingOutcome RunAgeingScenario(const Rack& rack, uint64_t seed);

}  // namespace ualink::doctor
