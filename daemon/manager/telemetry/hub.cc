// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/hub.h"

#include <algorithm>

namespace ualink {

namespace {

using namespace std::chrono_literals;

void AddSignal(const HealthTable& health, PartId link, LinkSignal& signal) {
  for (const LinkSide side : kLinkSides) {
    const std::optional<EndHealth> end = health.FindEnd(link, side);
    if (!end) continue;
    if (!end->trend.empty()) {
      const auto rate = static_cast<float>(end->trend.latest());
      signal.pre_fec_ber = std::max(signal.pre_fec_ber, std::optional(rate));
    }
    signal.temperature_c = std::max(signal.temperature_c, end->temperature_c);
    if (const auto power = end->rx_power_dbm)
      signal.rx_power_dbm = std::min(*power, signal.rx_power_dbm.value_or(*power));
    if (std::string serial = health.inventory().Module(link, side).serial; !serial.empty())
      signal.serials.push_back(std::move(serial));
  }
}

}  // namespace

Pacing Pacing::For(size_t links, bool watched, Duration least) {
  const auto scaled = [&](std::chrono::microseconds each, Duration low, Duration high) {
    return std::clamp(std::chrono::floor<Duration>(each * static_cast<int64_t>(links)), low, high);
  };
  const Duration switch_interval = std::max(least, scaled(8ms, 2s, 240s));
  return {.node_interval = watched ? scaled(380us, 1s, 30s)
                                   : std::clamp<Duration>(least, scaled(380us, 5s, 30s), 60s),
          .switch_interval = switch_interval,
          .probe_interval = scaled(80us, 100ms, 6s),
          .window = std::max(LinkWindow::kShortestWindow, switch_interval * 5 / 2)};
}

Pacing Pacing::For(const Snapshot& snapshot, bool watched) {
  return For(CountLinks(snapshot), watched, snapshot.counter_interval);
}

size_t CountLinks(const Snapshot& snapshot) {
  size_t links = 0;
  for (const auto& [slot, node] : snapshot.nodes)
    links += static_cast<size_t>(node->link_count.total);
  return links;
}

const Snapshot& TelemetryHub::Refresh() {
  if (auto latest = snapshots_(); latest != tracked_) {
    tracked_ = std::move(latest);
    window_.SetWindow(Pacing::For(*tracked_, false).window);
    window_.Track(*tracked_, clock_());
    health_.Track(*tracked_);
    std::erase_if(totals_.nodes, [&](auto& node) { return !tracked_->nodes.contains(node.first); });
    std::erase_if(totals_.switches,
                  [&](auto& device) { return !tracked_->switches.contains(device.first); });
  }
  return *tracked_;
}

void TelemetryHub::Read(const Reader& read) {
  ReadWithHealth([&](const Snapshot& snapshot, const LinkWindow& window, const HealthTable&,
                     Time now) { read(snapshot, window, now); });
}

void TelemetryHub::ReadWithHealth(const HealthReader& read) {
  const std::lock_guard lock(mutex_);
  const Snapshot& snapshot = Refresh();
  read(snapshot, window_, health_, clock_());
}

RackTotals TelemetryHub::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

std::map<PartId, LinkErrors> TelemetryHub::TakeLinkErrors() {
  const std::lock_guard lock(mutex_);
  std::map<PartId, LinkErrors> errors = window_.TakeErrors();
  for (const auto& [link, added] : health_.TakeTroubled()) errors[link].signal.added = added;
  for (auto& [link, counts] : errors) AddSignal(health_, link, counts.signal);
  return errors;
}

Pacing TelemetryHub::pacing() const {
  const std::shared_ptr<const Snapshot> snapshot = snapshots_();
  const std::lock_guard lock(mutex_);
  return Pacing::For(*snapshot, clock_() < watched_until_);
}

void TelemetryHub::MarkWatched() {
  const std::lock_guard lock(mutex_);
  watched_until_ = clock_() + 15s;
}

void TelemetryHub::AddNodeSamples(NodeSlot node, const AcceleratorSamples& samples) {
  const std::lock_guard lock(mutex_);
  const Snapshot& snapshot = Refresh();
  const auto host = snapshot.nodes.find(node);
  if (host == snapshot.nodes.end()) return;
  const Time now = clock_();
  DeviceTotals& totals = totals_.nodes[node];
  for (const AcceleratorId id : host->second->accelerators) {
    const auto view = snapshot.accelerators.find(id);
    if (view == snapshot.accelerators.end() || view->second->guid != samples.guid) continue;
    for (const auto& [port, total] : samples.ports) {
      totals.frames += window_.AddCounters(id, port, LinkSide::kNode, total, now);
    }
    if (samples.counted) window_.RepeatNodeCounters(id, now);
    if (const auto& health = samples.health) {
      health_.AddDevice(PartId::Of(id), health->device, now);
      for (size_t port = 0; port < std::min(health->ports.size(), view->second->links.size());
           ++port)
        totals.fec +=
            health_.AddPort(PartId::Link(id, port), LinkSide::kNode, health->ports[port], now);
    }
    const auto vpod = snapshot.vpods.find(view->second->vpod);
    if (vpod == snapshot.vpods.end() || vpod->second->id != samples.vpod) continue;
    const ProbeCount counted = window_.AddProbes(id, samples.probes, now);
    totals.probes_sent += counted.sent;
    totals.probes_lost += counted.lost;
  }
}

void TelemetryHub::AddSwitchSamples(SwitchPosition position,
                                    std::span<const SwitchPortSample> samples) {
  const std::lock_guard lock(mutex_);
  const Snapshot& snapshot = Refresh();
  if (!snapshot.switches.contains(position)) return;
  const Time now = clock_();
  FrameCounts& totals = totals_.switches[position].frames;
  for (const SwitchPortSample& sample : samples) {
    const auto view = snapshot.accelerators.find(sample.accelerator);
    if (view == snapshot.accelerators.end() || sample.port >= view->second->links.size()) continue;
    // The cable may have moved while the switch was being read.
    const LinkView& link = view->second->links[sample.port];
    if (link.far_switch != position || link.switch_port != sample.switch_port) continue;
    totals +=
        window_.AddCounters(sample.accelerator, sample.port, LinkSide::kSwitch, sample.total, now);
  }
}

void TelemetryHub::AddNodeHealth(NodeSlot node, const DeviceHealth& health) {
  const std::lock_guard lock(mutex_);
  if (Refresh().nodes.contains(node)) health_.AddDevice(PartId::Of(node), health, clock_());
}

void TelemetryHub::AddSwitchHealth(SwitchPosition position, const SwitchHealth& health) {
  const std::lock_guard lock(mutex_);
  const Snapshot& snapshot = Refresh();
  if (!snapshot.switches.contains(position)) return;
  const Time now = clock_();
  health_.AddDevice(PartId::Of(position), health.chassis, now);
  FecCounts& totals = totals_.switches[position].fec;
  for (const auto& [id, view] : snapshot.accelerators) {
    for (size_t port = 0; port < view->links.size(); ++port) {
      if (view->links[port].far_switch != position) continue;
      const auto found = health.ports.find(view->links[port].switch_port);
      if (found == health.ports.end()) continue;
      totals += health_.AddPort(PartId::Link(id, port), LinkSide::kSwitch, found->second, now);
    }
  }
}

}  // namespace ualink
