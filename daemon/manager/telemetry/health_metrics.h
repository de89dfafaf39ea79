// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/metrics_page.h"

namespace ualink {

// Adds a series only where a device measures what it is about.
void AddHealthMetrics(const Snapshot& snapshot, const HealthTable& health, const RackTotals& totals,
                      MetricsPage& page);

}  // namespace ualink
