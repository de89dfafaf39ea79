// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/common/address.h"
#include "daemon/telemetry/hub.h"

namespace prometheus {
class Collectable;
}

namespace ualink {

// How many findings there are of each kind, with every kind listed.
using CountFindings =
    std::function<std::map<std::string, size_t>(const Snapshot&, const LinkWindow&, Time now)>;

// Only this many links, the worst, have series of their own.
inline constexpr size_t kMaxLinksInMetrics = 64;

// The hub's state as Prometheus metrics, made anew for each scrape. Documentation/monitoring.md
// lists them.
std::shared_ptr<prometheus::Collectable> MakeMetrics(TelemetryHub& hub, CountFindings findings);

// Serves metrics at /metrics of a TCP address for as long as it lives.
class MetricsServer {
 public:
  // Listens at once, so that a busy port is found before the manager takes charge of the rack.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Open(const Address& address);
  virtual ~MetricsServer() = default;

  virtual void Serve(std::shared_ptr<prometheus::Collectable> metrics) = 0;
};

}  // namespace ualink
