// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <prometheus/collectable.h>

#include <memory>
#include <span>
#include <string_view>

#include "daemon/manager/telemetry/hub.h"

namespace ualink {

// Only this many links, the worst, have series of their own.
inline constexpr size_t kMaxLinksInMetrics = 64;

// The hub's state as Prometheus metrics, made anew for each scrape.
// Documentation/operate/monitoring.md lists them. Each of the `finding_kinds`, which must outlive
// the result, always has a series, so that none vanishes when its fault does.
std::shared_ptr<prometheus::Collectable> MakeMetrics(
    TelemetryHub& hub, std::span<const std::string_view> finding_kinds);

}  // namespace ualink
