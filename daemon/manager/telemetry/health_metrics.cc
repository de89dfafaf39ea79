// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/health_metrics.h"

#include <algorithm>

#include "daemon/manager/telemetry/metrics.h"

namespace ualink {
namespace {

// The worst of a node's or switch's parts.
struct Extremes {
  std::optional<float> temperature_c;
  std::optional<float> module_temperature_c;
  std::optional<float> rx_power_dbm;
  std::optional<double> pre_fec_ber;
  bool counts_corrected = false;
  bool counts_uncorrectable = false;

  void Add(const std::optional<HealthTable::Device>& device) {
    if (device) temperature_c = std::max(temperature_c, device->temperature_c);
  }
  void Add(const EndHealth& end) {
    module_temperature_c = std::max(module_temperature_c, end.temperature_c);
    if (const auto power = end.rx_power_dbm)
      rx_power_dbm = std::min(*power, rx_power_dbm.value_or(*power));
    if (!end.trend.empty()) pre_fec_ber = std::max(pre_fec_ber, std::optional(end.trend.latest()));
    counts_corrected |= end.corrected_blocks.has_value();
    counts_uncorrectable |= end.uncorrectable_blocks.has_value();
  }
};

struct DegradingEnd {
  const AcceleratorView* accelerator;
  size_t port;
  LinkSide side;
  double pre_fec_ber;
};

void AddDeviceHealth(const MetricLabels& labels, const PartIdentity& identity,
                     const Extremes& worst, const FecCounts& fec, MetricsPage& page) {
  const auto add = [&](std::string_view name, const char* help, const auto& value) {
    if (value) page.Add(name, help, labels, *value);
  };
  if (identity != PartIdentity()) {
    page.Add("device_info", "The device's serial and part numbers.",
             With(With(labels, "serial", identity.serial), "part_number", identity.part_number), 1);
  }
  add("device_temperature_celsius", "The hottest sensor of the device or its accelerators.",
      worst.temperature_c);
  add("device_module_temperature_celsius", "The device's hottest transceiver.",
      worst.module_temperature_c);
  add("device_rx_power_dbm", "The weakest light that the device receives.", worst.rx_power_dbm);
  add("device_pre_fec_ber", "The highest bit error rate before correction among its ports.",
      worst.pre_fec_ber);
  if (worst.counts_corrected) {
    page.Add("fec_corrected_blocks_total", "Blocks that the device's ports corrected.", labels,
             fec.corrected_blocks);
  }
  if (worst.counts_uncorrectable) {
    page.Add("fec_uncorrectable_blocks_total", "Blocks that they could not correct.", labels,
             fec.uncorrectable_blocks);
  }
}

void AddDegrading(const Snapshot& snapshot, std::vector<DegradingEnd> ends, MetricsPage& page) {
  std::ranges::sort(ends, std::greater(), &DegradingEnd::pre_fec_ber);
  ends.resize(std::min(ends.size(), kMaxLinksInMetrics));
  for (const auto& [accelerator, port, side, rate] : ends) {
    page.Add("link_pre_fec_ber", "The bit error rate before correction, of an end that degrades.",
             With(LabelsOfLink(snapshot, *accelerator, port), "end",
                  side == LinkSide::kNode ? "node" : "switch"),
             rate);
  }
}

}  // namespace

void AddHealthMetrics(const Snapshot& snapshot, const HealthTable& health, const RackTotals& totals,
                      MetricsPage& page) {
  std::map<PartId, Extremes> devices;
  std::vector<DegradingEnd> degrading;
  for (const auto& [id, view] : snapshot.accelerators) {
    devices[PartId::Of(view->node)].Add(health.FindDevice(PartId::Of(id)));
    for (size_t port = 0; port < view->links.size(); ++port) {
      for (const LinkSide side : kLinkSides) {
        const LinkView& link = view->links[port];
        std::optional<EndHealth> end = health.FindEnd(PartId::Link(id, port), side);
        if (!end || !link.far_switch) continue;
        // An unplugged port is dark, and would hide the others.
        if (link.state == LinkState::kDown) end->rx_power_dbm.reset();
        devices[side == LinkSide::kNode ? PartId::Of(view->node) : PartId::Of(*link.far_switch)]
            .Add(*end);
        if (end->trend.degrading())
          degrading.push_back({view.get(), port, side, end->trend.latest()});
      }
    }
  }
  const auto add_devices = [&](const char* kind, const auto& views, const auto& sums) {
    for (const auto& [key, view] : views) {
      const PartId part = PartId::Of(key);
      devices[part].Add(health.FindDevice(part));
      AddDeviceHealth({{"kind", kind}, {"device", view->name}}, health.inventory().Device(part),
                      devices[part], sums.contains(key) ? sums.at(key).fec : FecCounts(), page);
    }
  };
  add_devices("node", snapshot.nodes, totals.nodes);
  add_devices("switch", snapshot.switches, totals.switches);
  AddDegrading(snapshot, std::move(degrading), page);
}

}  // namespace ualink
