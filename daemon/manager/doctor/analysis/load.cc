// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/load.h"

#include <algorithm>

namespace ualink::doctor {
namespace {

constexpr double kFewestFrames = 20'000;

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.empty() ? 0 : *middle;
}

struct Counts {
  double sent = 0;
  double lost = 0;
  double received = 0;

  double loss() const { return sent > 0 ? lost / sent : 0; }
};

Counts CountsOf(const EndReading::Rates& rates) {
  return {rates.tx_frames * rates.seconds, rates.errors * rates.seconds,
          rates.rx_frames * rates.seconds};
}

std::vector<Shortfall> Compare(const std::vector<Counts>& links) {
  std::vector<double> losses, received;
  for (const Counts& link : links) {
    losses.push_back(link.loss());
    received.push_back(link.received);
  }
  const double usual_loss = Median(losses), usual_received = Median(received);
  std::vector<Shortfall> shortfalls;
  for (const Counts& link : links) {
    shortfalls.push_back(
        {link.loss() - usual_loss, usual_received > 0 ? 1 - link.received / usual_received : 0});
  }
  return shortfalls;
}

void CompareLinks(const DiagnosisContext& context, const GraphPart& accelerator, Load& load) {
  std::vector<LinkIndex> links;
  std::vector<Counts> in_window;
  std::array<std::vector<Counts>, 3> periods;
  double frames = 0;
  for (LinkIndex link : accelerator.links) {
    const LinkReading& reading = context.measurements[link];
    const EndReading& end = reading.node_end;
    const GraphLink& place = context.graph.link(link);
    if (IsOutOfService(context, link) || !place.accelerator->reported || !end.rates) continue;
    const Counts all{1.0 * end.recent.tx_frames, 1.0 * end.recent.tx_lost,
                     1.0 * end.recent.rx_frames};
    const Counts latest = CountsOf(*end.rates), earlier = CountsOf(reading.earlier_rates);
    const Counts rest{all.sent - latest.sent - earlier.sent, all.lost - latest.lost - earlier.lost,
                      all.received - latest.received - earlier.received};
    // Its window has only just begun. What is left may be an error of rounding.
    if (rest.sent < 1 + latest.sent / 100) continue;
    links.push_back(link);
    in_window.push_back(all);
    periods[0].push_back(latest);
    periods[1].push_back(earlier);
    periods[2].push_back(rest);
    frames += std::min(all.sent, all.received);
  }
  if (links.size() < 3 || frames < kFewestFrames * links.size()) return;
  const std::vector<Shortfall> overall = Compare(in_window);
  for (size_t i = 0; i < links.size(); ++i) load.links[links[i]].in_window = overall[i];
  for (size_t period = 0; period < periods.size(); ++period) {
    const std::vector<Shortfall> shortfalls = Compare(periods[period]);
    for (size_t i = 0; i < links.size(); ++i) load.links[links[i]].periods[period] = shortfalls[i];
  }
}

struct PlaneSums {
  Plane plane;
  double probes = 0;
  double lost_probes = 0;
  double drops = 0;
  bool drops_unknown = false;
  bool signalled = false;

  void Add(LinkIndex link, const LinkReading& measurement) {
    const EndReading::Counts& node = measurement.node_end.recent;
    const EndReading::Counts& far = measurement.switch_end.recent;
    plane.links.push_back(link);
    plane.frames += std::max(node.tx_frames, node.rx_frames);
    probes += 1.0 * measurement.probes_from.sent + measurement.probes_to.sent;
    signalled |= measurement.congested_kib > 0;
    lost_probes += measurement.probes_from.lost;
    drops += 1.0 * node.tx_dropped + node.rx_dropped + far.tx_dropped + far.rx_dropped;
  }
};

// A busy switch may be read less often than once in a window.
bool HasRecentSample(const EndReading& end) {
  return end.recent.rx_frames + end.recent.tx_frames > 0;
}

bool MostAreCongested(const DiagnosisContext& context, const GraphPart& accelerator) {
  int balance = 0;
  for (LinkIndex link : accelerator.links) {
    if (IsOutOfService(context, link)) continue;
    balance += context.measurements[link].congested_kib > 0 ? 1 : -1;
  }
  return balance > 0;
}

void AnalyzeVpod(std::map<PlaneId, PlaneSums>& planes, Load& load) {
  double traffic = 0;
  bool signalled = false;
  std::vector<double> drops;
  for (const auto& [id, sums] : planes) {
    traffic += sums.plane.frames - 2 * sums.probes;
    signalled |= sums.signalled;
    drops.push_back(sums.drops);
  }
  const double usual_drops = Median(drops);
  for (auto& [id, sums] : planes) {
    for (LinkIndex link : sums.plane.links) {
      load.links[link].busy = traffic > 0;
      load.links[link].signalled = signalled;
      load.links[link].congested =
          sums.signalled || sums.drops > sums.lost_probes || (traffic > 0 && sums.drops_unknown);
    }
    sums.plane.extra_drops = std::max(0.0, sums.drops - usual_drops);
    load.planes.push_back(std::move(sums.plane));
  }
}

}  // namespace

double LinkLoad::LastingShortfall(double most_receiving) const {
  const auto total = [&](const Shortfall& shortfall) {
    return shortfall.sending + std::clamp(shortfall.receiving, 0.0, most_receiving);
  };
  return total(std::ranges::min(periods, {}, total));
}

Load AnalyzeLoad(const DiagnosisContext& context) {
  Load load{.links = std::vector<LinkLoad>(context.graph.links().size())};
  std::map<std::string, std::map<PlaneId, PlaneSums>> vpods;
  for (const GraphPart& part : context.graph.parts()) {
    const std::string& vpod = context.graph.link(part.links.front()).accelerator->vpod;
    if (part.level != Level::kAccelerator || vpod.empty()) continue;
    CompareLinks(context, part, load);
    auto& planes = vpods[vpod];
    const bool evenly = MostAreCongested(context, part);
    for (LinkIndex link : part.links) {
      const LinkView& view = *context.graph.link(link).view;
      if (!view.plane) continue;
      planes[*view.plane].Add(link, context.measurements[link]);
      planes[*view.plane].plane.has_bottleneck |=
          !evenly && context.measurements[link].congested_kib > 0;
      if (view.state == LinkState::kDown) continue;
      planes[*view.plane].drops_unknown |=
          !view.switch_end.reported || !HasRecentSample(context.measurements[link].switch_end);
    }
  }
  for (auto& [name, planes] : vpods) AnalyzeVpod(planes, load);
  return load;
}

bool IsOutOfService(const DiagnosisContext& context, LinkIndex link) {
  return context.Ignores(link) || !context.graph.link(link).view->usable;
}

bool DistortsPlane(const DiagnosisContext& context, LinkIndex link) {
  return IsOutOfService(context, link) &&
         (context.graph.link(link).view->usable ||
          context.measurements[link].node_end.recent.tx_frames > 0);
}

std::optional<LossSuspect> FindLossInTraffic(const DiagnosisContext& context, const Load& load,
                                             const Plane& plane) {
  double lost = -plane.extra_drops;
  for (LinkIndex link : plane.links) {
    lost +=
        load.links[link].in_window.sending * context.measurements[link].node_end.recent.tx_frames;
  }
  const double frames = plane.frames / plane.links.size();
  if (plane.links.size() < 2 || lost <= kLeastShortfall * frames) return std::nullopt;

  const auto shortfall = [&](LinkIndex link) {
    return load.links[link].LastingShortfall(lost / frames);
  };
  std::vector<LinkIndex> worst(2);
  std::ranges::partial_sort_copy(plane.links, worst, std::greater(), shortfall, shortfall);
  if (shortfall(worst[0]) < kLeastShortfall) return std::nullopt;
  LossSuspect suspect{{worst[0]}, frames, std::min(lost, frames)};
  // Between a sender and its only receiver, both fall short by as much.
  if (shortfall(worst[1]) * 3 > shortfall(worst[0]) * 2) suspect.alternative = worst[1];
  return suspect;
}

}  // namespace ualink::doctor
