// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "daemon/manager/telemetry/link_window.h"

namespace ualink {

// How often to measure. It slows down as the rack grows, so that the manager's load stays small.
struct Pacing {
  Duration node_interval;
  Duration switch_interval;
  Duration probe_interval;  // The shortest that a node may use.
  Duration window;

  // `watched`: somebody is following the counters. `least`: the operator's shortest interval.
  static Pacing For(size_t links, bool watched, Duration least = {});
  static Pacing For(const Snapshot& snapshot, bool watched);
  bool operator==(const Pacing&) const = default;
};

// Sums that only rise while the manager runs, whatever the devices' own counters do.
struct DeviceTotals {
  FrameCounts frames;
  uint64_t probes_sent = 0;
  uint64_t probes_lost = 0;
  FecCounts fec;
};

struct RackTotals {
  std::map<NodeSlot, DeviceTotals> nodes;
  std::map<SwitchPosition, DeviceTotals> switches;
};

struct PortSample {
  size_t port = 0;
  FrameCounts total;
};

struct AcceleratorSamples {
  std::string guid;
  bool counted = false;  // If so, ports that are left out have not changed.
  std::vector<PortSample> ports;
  VpodId vpod;
  std::vector<PathProbe> probes;
  std::optional<AcceleratorHealth> health;
};

struct SwitchPortSample {
  AcceleratorId accelerator;
  size_t port = 0;
  std::string switch_port;
  FrameCounts total;
};

// Collects the devices' samples for the API, the metrics and the doctor. Every method may be called
// from any thread, and none waits for the manager's thread.
class TelemetryHub {
 public:
  using Snapshots = std::function<std::shared_ptr<const Snapshot>()>;
  using Clock = std::function<Time()>;
  using Reader = std::function<void(const Snapshot&, const LinkWindow&, Time now)>;
  using HealthReader =
      std::function<void(const Snapshot&, const LinkWindow&, const HealthTable&, Time now)>;

  // The clock never goes back.
  TelemetryHub(Snapshots snapshots, Clock clock)
      : snapshots_(std::move(snapshots)), clock_(std::move(clock)), health_(clock_()) {}

  std::shared_ptr<const Snapshot> snapshot() const { return snapshots_(); }
  Time now() const { return clock_(); }

  // Calls `read` with the latest snapshot, under a lock that samples wait for.
  void Read(const Reader& read);
  void ReadWithHealth(const HealthReader& read);
  RackTotals totals() const;
  // What has been counted against each link since the last call. For one caller.
  std::map<PartId, LinkErrors> TakeLinkErrors();

  Pacing pacing() const;
  // Has the nodes sample faster for a few seconds.
  void MarkWatched();

  // These ignore samples of links that do not belong to the reporting device.
  void AddNodeSamples(NodeSlot node, const AcceleratorSamples& samples);
  void AddSwitchSamples(SwitchPosition position, std::span<const SwitchPortSample> samples);
  void AddNodeHealth(NodeSlot node, const DeviceHealth& health);
  void AddSwitchHealth(SwitchPosition position, const SwitchHealth& health);

 private:
  // Needs the lock.
  const Snapshot& Refresh();

  const Snapshots snapshots_;
  const Clock clock_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> tracked_;
  LinkWindow window_;
  HealthTable health_;
  RackTotals totals_;
  Time watched_until_;
};

size_t CountLinks(const Snapshot& snapshot);

}  // namespace ualink
