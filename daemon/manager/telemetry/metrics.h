// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "daemon/manager/telemetry/hub.h"

namespace ualink {

// How many findings there are of each kind, with every kind listed.
using CountFindings = std::function<std::map<std::string, size_t>(TelemetryHub&)>;

// Only this many links, the worst, have series of their own.
inline constexpr size_t kMaxLinksInMetrics = 64;

// The hub's state as Prometheus metrics, made anew for each scrape.
// Documentation/operate/monitoring.md lists them.
std::shared_ptr<prometheus::Collectable> MakeMetrics(TelemetryHub& hub, CountFindings findings);

}  // namespace ualink
