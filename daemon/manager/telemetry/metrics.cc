// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/metrics.h"

#include <algorithm>
#include <tuple>

#include "common/base/text.h"
#include "common/base/version.h"
#include "daemon/manager/telemetry/health_metrics.h"
#include "daemon/manager/telemetry/metrics_page.h"

namespace ualink {
namespace {

constexpr std::array kLinkStates = {"up", "down", "unverified", "unknown"};
constexpr std::array kAcceleratorStates = {"free", "joining", "active", "leaving", "quarantined"};
constexpr std::array kHealths = {"healthy", "degraded", "down", "unknown"};
constexpr std::array kVpodHealths = {"healthy", "degraded", "partitioned", "unknown"};

double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

void AddDomain(const Snapshot& snapshot, MetricsPage& page) {
  const FabricRecord& fabric = snapshot.fabric;
  page.Add("manager_info", "The manager and its domain.",
           {{"domain", fabric.domain},
            {"profile", fabric.profile},
            {"version", Version()},
            {"simulated", fabric.simulated ? "true" : "false"}},
           1);
  page.Add("manager_term", "Rises each time a manager takes charge.", {}, fabric.term.value());
  page.Add("writes_held", "1 while the manager writes to no device.", {},
           snapshot.write_block.has_value());
  page.Add("devices_pending", "Devices that have not confirmed what the manager wants.", {},
           snapshot.pending.size());
  page.Add("devices_kept_out", "Devices that the manager refuses.", {}, snapshot.kept_out.size());
  page.Add("drains", "Parts that a caller has drained.", {}, snapshot.drains.size());
  page.Add("accelerators_available", "Accelerators that a new vPod of no tenant could take.", {},
           FreeAccelerators(snapshot, "").size());
  const auto actual = static_cast<size_t>(DomainHealth(snapshot));
  for (size_t health = 0; health < kHealths.size(); ++health) {
    page.Add("health", "1 for the domain's health, and 0 for the others.",
             {{"health", kHealths[health]}}, health == actual);
  }

  std::array<size_t, kAcceleratorStates.size()> accelerators = {};
  for (const auto& [id, view] : snapshot.accelerators) {
    ++accelerators.at(static_cast<size_t>(view->state));
  }
  for (size_t state = 0; state < accelerators.size(); ++state) {
    page.Add("accelerators", "Accelerators by state.", {{"state", kAcceleratorStates[state]}},
             accelerators[state]);
  }
}

void AddOpenFindings(const Snapshot& snapshot, std::span<const std::string_view> kinds,
                     MetricsPage& page) {
  std::map<std::string_view, size_t> counts;
  for (std::string_view kind : kinds) counts[kind] = 0;
  for (const auto& [key, finding] : snapshot.findings) {
    ++counts[finding->kind];
    page.Add("finding_open", "1 for each open finding.",
             {{"kind", finding->kind}, {"part", finding->part}, {"message", finding->Text()}}, 1);
  }
  for (const auto& [kind, count] : counts) {
    page.Add("findings", "Open findings, by kind.", {{"kind", std::string(kind)}}, count);
  }
}

void AddVpod(const std::string& name, const VpodView& vpod, MetricsPage& page) {
  MetricLabels labels = {{"vpod", name}};
  if (!vpod.record.tenant.empty()) labels.push_back({"tenant", vpod.record.tenant});
  page.Add("vpod_accelerators", "Members of the vPod.", labels, vpod.accelerators.size());
  page.Add("vpod_ready", "1 once the devices have confirmed the vPod.", labels,
           vpod.state == VpodState::kReady);
  page.Add("vpod_bandwidth_ratio", "The share of its paths that the vPod's worst pair has.", labels,
           static_cast<double>(vpod.bandwidth.numerator) / vpod.bandwidth.denominator);
  page.Add("vpod_below_floor", "1 while the vPod has less than its bandwidth floor.", labels,
           vpod.below_floor);
  for (size_t health = 0; health < kVpodHealths.size(); ++health) {
    page.Add("vpod_health", "1 for the vPod's health, and 0 for the others.",
             With(labels, "health", kVpodHealths[health]),
             static_cast<size_t>(vpod.health) == health);
  }
}

void AddTenant(const std::string& name, const TenantUsage& usage, MetricsPage& page) {
  const MetricLabels labels = {{"tenant", name}};
  const Tenant quota = usage.quota.value_or(Tenant());
  page.Add("tenant_accelerators", "Those that count against its quota.", labels,
           usage.accelerators);
  page.Add("tenant_max_accelerators", "Its quota of accelerators.", labels, quota.max_accelerators);
  page.Add("tenant_vpods", "Those that count against its quota.", labels, usage.vpods);
  page.Add("tenant_max_vpods", "Its quota of vPods.", labels, quota.max_vpods);
}

void AddFrames(const MetricLabels& device, const FrameCounts& counts, MetricsPage& page) {
  for (const auto& [direction, frames, bytes, dropped] :
       {std::tuple("tx", counts.tx_frames, counts.tx_bytes, counts.tx_dropped),
        std::tuple("rx", counts.rx_frames, counts.rx_bytes, counts.rx_dropped)}) {
    const MetricLabels labels = With(device, "direction", direction);
    page.Add("frames_total", "Frames on the device's ends of its links.", labels, frames);
    page.Add("bytes_total", "Bytes on the device's ends of its links.", labels, bytes);
    page.Add("dropped_frames_total", "Frames that the device discarded.", labels, dropped);
  }
  page.Add("damaged_frames_total", "Frames that arrived with a bad checksum or length.", device,
           counts.rx_damaged);
}

void AddDevice(const char* kind, const DeviceView& view, const DeviceTotals* totals,
               std::optional<Duration> age, MetricsPage& page) {
  const MetricLabels labels = {{"kind", kind}, {"device", view.name}};
  page.Add("device_up", "1 while the device answers the manager.", labels, view.answers);
  page.Add("device_drained", "1 while the device, or its tray, is drained.", labels, view.drained);
  page.Add("device_links", "The device's links.", labels, view.link_count.total);
  page.Add("device_links_up", "Those of the device's links that are up.", labels,
           view.link_count.up);
  if (age) {
    page.Add("device_sample_age_seconds", "The age of the device's latest counters.", labels,
             Seconds(*age));
  }
  if (totals) AddFrames(labels, totals->frames, page);
}

struct MeasuredLink {
  const AcceleratorView* accelerator;
  size_t port;
  LinkMeasurement measured;

  double probe_loss() const {
    return measured.probes_from.lost / std::max<double>(measured.probes_from.sent, 1);
  }
  auto severity() const {
    return std::tuple(measured.silent(), probe_loss(), measured.switch_end.recent.errors(),
                      measured.node_end.recent.errors());
  }
};

// What one pass over all the links finds.
struct LinkSummary {
  std::array<size_t, kLinkStates.size()> states = {};
  size_t drained = 0;
  size_t held_down = 0;
  size_t out_of_use = 0;
  size_t silent = 0;
  size_t with_errors = 0;
  std::vector<MeasuredLink> worst;
  std::map<NodeSlot, Time> nodes_sampled;
  std::map<SwitchPosition, Time> switches_sampled;

  void Add(MeasuredLink link) {
    const LinkView& view = link.accelerator->links[link.port];
    const LinkMeasurement& measured = link.measured;
    ++states.at(static_cast<size_t>(view.state));
    drained += view.drained;
    held_down += view.held_down_until.has_value();
    out_of_use += view.out_of_use;
    silent += measured.silent() || view.fault == LinkFault::kSilent;
    RecordSample(nodes_sampled, link.accelerator->node, measured.node_end);
    if (view.far_switch) RecordSample(switches_sampled, *view.far_switch, measured.switch_end);
    if (!measured.has_errors()) return;
    ++with_errors;
    const auto place =
        std::ranges::upper_bound(worst, link.severity(), std::greater(), &MeasuredLink::severity);
    worst.insert(place, std::move(link));
    if (worst.size() > kMaxLinksInMetrics) worst.pop_back();
  }

  template <typename Key>
  static void RecordSample(std::map<Key, Time>& latest, Key device, const EndMeasurement& end) {
    if (end.sampled_at) latest[device] = std::max(latest[device], *end.sampled_at);
  }
};

void AddLink(const Snapshot& snapshot, const MeasuredLink& link, MetricsPage& page) {
  const MetricLabels labels = LabelsOfLink(snapshot, *link.accelerator, link.port);
  page.Add("link_silent", "1 while the link is up and answers no probe.", labels,
           link.measured.silent());
  page.Add("link_probe_loss_ratio", "The share of recent probes from the link that were lost.",
           labels, link.probe_loss());
  for (const auto& [name, end] : {std::pair("node", &link.measured.node_end),
                                  std::pair("switch", &link.measured.switch_end)}) {
    page.Add("link_recent_errors", "Frames that this end recently lost, dropped or found damaged.",
             With(labels, "end", name), end->recent.errors());
  }
}

void AddLinks(const Snapshot& snapshot, const LinkSummary& summary, MetricsPage& page) {
  for (size_t state = 0; state < kLinkStates.size(); ++state) {
    page.Add("links", "Links by state.", {{"state", kLinkStates[state]}}, summary.states[state]);
  }
  page.Add("links_drained", "Links that a drain keeps traffic off.", {}, summary.drained);
  page.Add("links_held_down", "Links that are held down for flapping.", {}, summary.held_down);
  page.Add("links_out_of_use", "Links that a finding keeps traffic off.", {}, summary.out_of_use);
  page.Add("links_silent", "Links that are up and answer no probe.", {}, summary.silent);
  page.Add("links_with_errors", "Links with recent errors or lost probes.", {},
           summary.with_errors);
  for (const MeasuredLink& link : summary.worst) AddLink(snapshot, link, page);
}

template <typename Key>
const DeviceTotals* Find(const std::map<Key, DeviceTotals>& totals, Key key) {
  return totals.contains(key) ? &totals.at(key) : nullptr;
}

template <typename Key>
std::optional<Duration> Age(const std::map<Key, Time>& sampled, Key key, Time now) {
  return sampled.contains(key) ? std::optional(now - sampled.at(key)) : std::nullopt;
}

void AddDevices(const Snapshot& snapshot, const RackTotals& totals, const LinkSummary& summary,
                Time now, MetricsPage& page) {
  for (const auto& [slot, node] : snapshot.nodes) {
    const DeviceTotals* sums = Find(totals.nodes, slot);
    AddDevice("node", *node, sums, Age(summary.nodes_sampled, slot, now), page);
    if (!sums) continue;
    const MetricLabels labels = {{"kind", "node"}, {"device", node->name}};
    page.Add("lost_frames_total", "Frames that the node sent, and had to send again.", labels,
             sums->frames.tx_lost);
    page.Add("probes_total", "The node's background probes.", labels, sums->probes_sent);
    page.Add("lost_probes_total", "Those of them that were lost.", labels, sums->probes_lost);
    page.Add("reduced_bytes_total", "Bytes of all-reduce results that switches sent to the node.",
             labels, sums->frames.reduced_bytes);
    page.Add("reduce_failures_total", "Reductions in the switches that fell back to the hosts.",
             labels, sums->frames.reduce_failures);
  }
  for (const auto& [position, device] : snapshot.switches) {
    AddDevice("switch", *device, Find(totals.switches, position),
              Age(summary.switches_sampled, position, now), page);
  }
}

class Metrics final : public prometheus::Collectable {
 public:
  Metrics(TelemetryHub& hub, std::span<const std::string_view> finding_kinds)
      : hub_(hub), finding_kinds_(finding_kinds) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    MetricsPage page;
    const RackTotals totals = hub_.totals();
    hub_.ReadWithHealth([&](const Snapshot& snapshot, const LinkWindow& window,
                            const HealthTable& health, Time now) {
      LinkSummary summary;
      for (const auto& [id, view] : snapshot.accelerators) {
        for (size_t port = 0; port < view->links.size(); ++port) {
          summary.Add({view.get(), port, window.Read(id, port, now)});
        }
      }
      AddDomain(snapshot, page);
      AddOpenFindings(snapshot, finding_kinds_, page);
      AddLinks(snapshot, summary, page);
      AddDevices(snapshot, totals, summary, now, page);
      AddHealthMetrics(snapshot, health, totals, page);
      for (const auto& [name, vpod] : snapshot.vpods) AddVpod(name, *vpod, page);
      for (const auto& [name, usage] : snapshot.tenants) AddTenant(name, *usage, page);
    });
    return std::move(page).Finish();
  }

 private:
  TelemetryHub& hub_;
  const std::span<const std::string_view> finding_kinds_;
};

}  // namespace

std::shared_ptr<prometheus::Collectable> MakeMetrics(
    TelemetryHub& hub, std::span<const std::string_view> finding_kinds) {
  return std::make_shared<Metrics>(hub, finding_kinds);
}

}  // namespace ualink
