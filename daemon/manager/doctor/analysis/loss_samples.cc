// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/loss_samples.h"

#include <algorithm>
#include <bitset>
#include <cmath>

namespace ualink::doctor {
namespace {

// Even if every part lost exactly the usual share, chance would accuse one in fewer diagnoses than
// this. The usual share is set well above a sound part's, so in fact it is far rarer.
constexpr double kFalseAlarms = 0.002;
constexpr double kFewestLost = 4;
constexpr double kFewestMeasured = 256;
constexpr double kLeastExcess = 2;
// A part that is less than 20 times as likely as another has not been told from it.
constexpr double kAlternativeMargin = 3;
// Cables fail more often than the larger parts, so those need more evidence.
constexpr double kLargePartPenalty = 2;
// If more of a part's members lose frames than this, it is the part's fault.
constexpr int kMostSeparateFaults = 8;
// A measurement with loss is what prompts the next, so stalls can spoil several in a row. That is
// likelier on a host that is known to stall.
constexpr uint32_t kMeasurementsUntilSteady = 3;
constexpr uint32_t kMeasurementsIfErratic = 5;

// Its measurements differ too much to be of one rate. The square root of a count has a standard
// error of a half, so this is six of those.
bool IsErratic(const PeerProbes& path) {
  return path.measurements > 1 && std::sqrt(path.most_lost) - std::sqrt(path.least_lost) > 3;
}

// The accelerators at either end of an erratic path.
std::bitset<kMaxAccelerators> FindErratic(const DiagnosisContext& context) {
  std::bitset<kMaxAccelerators> erratic;
  for (LinkIndex link = 0; link < context.graph.links().size(); ++link) {
    for (const PeerProbes& path : context.measurements.PeersOf(link)) {
      if (IsErratic(path))
        erratic.set(path.peer.value()).set(context.graph.link(link).accelerator->id.value());
    }
  }
  return erratic;
}

// Until enough measurements agree, each counts as one loss. After that the worst, which may still
// be a burst, counts as the best.
uint32_t SteadyLoss(const PeerProbes& path, bool has_erratic_end) {
  const uint32_t needed = has_erratic_end ? kMeasurementsIfErratic : kMeasurementsUntilSteady;
  if (path.measurements < needed || IsErratic(path))
    return std::clamp<uint32_t>(path.measurements, 1, path.count.lost);
  const uint32_t measured = std::min<uint32_t>(path.most_lost * path.measurements, path.count.lost);
  return std::max(1U, measured - path.most_lost + path.least_lost);
}

bool IsManyLinksOfOneHost(Level level) {
  return level == Level::kStation || level == Level::kAccelerator || level == Level::kBundle ||
         level == Level::kNode;
}

bool IsUp(const DiagnosisContext& context, LinkIndex link) {
  const LinkView& view = *context.graph.link(link).view;
  return !context.Ignores(link) && view.plane && view.state == LinkState::kUp;
}

struct Sum {
  double sent = 0;
  double lost = 0;
  double steady = 0;
  double usual = 0;

  void Add(const LossSample& sample) {
    sent += sample.sent;
    lost += sample.lost;
    steady += sample.steady;
    usual += sample.sent * sample.usual_loss;
  }
};

using Filter = std::function<bool(PartIndex)>;

// What the samples say of each part.
class Scores {
 public:
  Scores(const FaultGraph& graph, const std::vector<LossSample>& samples)
      : graph_(graph), sums_(graph.parts().size()) {
    for (const LossSample& sample : samples) {
      const auto& near = graph.link(sample.links.first).parts;
      const auto& far = graph.link(sample.links.second).parts;
      const size_t levels = sample.inbound ? static_cast<size_t>(Level::kSwitch) : kLevels;
      for (size_t level = 0; level < levels; ++level) {
        if (near[level]) sums_[*near[level]].Add(sample);
        if (far[level] && far[level] != near[level]) sums_[*far[level]].Add(sample);
      }
    }
  }

  const Sum& sum(PartIndex part) const { return sums_[part]; }
  // By how much it beats chance.
  double Of(PartIndex part) const { return Margin(part, sums_[part].lost); }
  bool IsSignificant(PartIndex part, double lost) const {
    return lost >= std::max(kFewestLost, kLeastExcess * sums_[part].usual) &&
           Margin(part, lost) >= 0;
  }

  // Of equal scores, the lower level wins.
  std::optional<PartIndex> Best(const Filter& allowed) const {
    const auto rank = [&](PartIndex part) {
      return std::pair(Of(part), -static_cast<int>(graph_.part(part).level));
    };
    std::optional<PartIndex> best;
    for (PartIndex part = 0; part < sums_.size(); ++part) {
      if (sums_[part].lost > 0 && (!best || rank(part) > rank(*best)) && allowed(part)) best = part;
    }
    return best;
  }
  std::optional<PartIndex> BestSignificant(const Filter& allowed) const {
    return Best(
        [&](PartIndex part) { return IsSignificant(part, sums_[part].lost) && allowed(part); });
  }

 private:
  double Margin(PartIndex part, double lost) const {
    return ExcessScore(lost, sums_[part].usual) - least_score_ -
           (graph_.part(part).level == Level::kLink ? 0 : kLargePartPenalty);
  }

  const FaultGraph& graph_;
  std::vector<Sum> sums_;
  // The more parts are tried, the more chances there are.
  const double least_score_ = std::log(static_cast<double>(sums_.size()) / kFalseAlarms);
};

bool IsInside(const FaultGraph& graph, PartIndex inner, PartIndex outer) {
  const std::vector<LinkIndex>& links = graph.part(inner).links;
  return links.size() < graph.part(outer).links.size() &&
         std::ranges::all_of(links, [&](LinkIndex link) { return graph.Contains(outer, link); });
}

// A switch with two bad links loses more than either, and so outscores each. This returns the worst
// of a part's members if together they outscore it and are under three quarters of it, and
// otherwise the part.
PartIndex NarrowDown(const FaultGraph& graph, const std::vector<LossSample>& all, PartIndex whole,
                     double score, const Filter& allowed) {
  const size_t size = graph.part(whole).links.size();
  if (size == 1) return whole;
  std::vector<LossSample> samples = Crossing(graph, all, whole);
  std::optional<PartIndex> worst;
  size_t links = 0;
  for (int count = 0; count < kMostSeparateFaults; ++count) {
    const Scores scores(graph, samples);
    const std::optional<PartIndex> best = scores.BestSignificant(
        [&](PartIndex part) { return allowed(part) && IsInside(graph, part, whole); });
    if (!best) break;
    const PartIndex member = NarrowDown(graph, samples, *best, scores.Of(*best), allowed);
    if (!worst) worst = member;
    score -= scores.Of(member);
    links += graph.part(member).links.size();
    std::erase_if(samples,
                  [&](const LossSample& sample) { return Crosses(graph, sample.links, member); });
  }
  return worst && score < 0 && links * 4 < size * 3 ? *worst : whole;
}

}  // namespace

bool AnyProbeLost(const DiagnosisContext& context) {
  for (LinkIndex link = 0; link < context.graph.links().size(); ++link) {
    if (!context.measurements.PeersOf(link).empty()) return true;
  }
  return false;
}

std::vector<LossSample> SampleProbes(const DiagnosisContext& context) {
  const size_t links = context.graph.links().size();
  std::vector<LossSample> samples, inbound;
  samples.reserve(2 * links);
  inbound.reserve(links);
  const auto all_of = [](LinkIndex link, ProbeCount count) {
    return LossSample{{link, link}, 1.0 * count.sent, 1.0 * count.lost};
  };
  const auto take_out = [](LossSample& rest, ProbeCount count) {
    rest.sent -= count.sent;
    rest.lost -= count.lost;
  };
  // Loss in the rest is with peers that are no longer known, and cannot be attributed.
  const auto add_if_clean = [&](const LossSample& rest) {
    if (rest.sent > 0 && rest.lost == 0 && IsUp(context, rest.links.first)) samples.push_back(rest);
  };
  for (LinkIndex link = 0; link < links; ++link) {
    inbound.emplace_back(all_of(link, context.measurements[link].probes_to)).inbound = true;
  }
  const std::bitset<kMaxAccelerators> erratic = FindErratic(context);
  for (LinkIndex near = 0; near < links; ++near) {
    LossSample rest = all_of(near, context.measurements[near].probes_from);
    for (const PeerProbes& path : context.measurements.PeersOf(near)) {
      take_out(rest, path.count);
      const std::optional<LinkIndex> far = context.graph.FindFarLink(near, path.peer);
      if (!far) continue;
      take_out(inbound[*far], path.count);
      if (!IsUp(context, near) || !IsUp(context, *far)) continue;
      const bool has_erratic_end =
          erratic[path.peer.value()] || erratic[context.graph.link(near).accelerator->id.value()];
      samples.push_back({{near, *far},
                         1.0 * path.count.sent,
                         1.0 * path.count.lost,
                         1.0 * SteadyLoss(path, has_erratic_end)});
    }
    add_if_clean(rest);
  }
  std::ranges::for_each(inbound, add_if_clean);
  return samples;
}

std::vector<LossSample> Crossing(const FaultGraph& graph, const std::vector<LossSample>& samples,
                                 PartIndex part) {
  std::vector<LossSample> crossing;
  std::ranges::copy_if(samples, std::back_inserter(crossing), [&](const LossSample& sample) {
    return Crosses(graph, sample.links, part);
  });
  return crossing;
}

double ExcessScore(double lost, double usual) {
  return lost <= usual ? 0 : lost * std::log(lost / usual) - (lost - usual);
}

std::optional<LossSuspect> FindLikeliest(const FaultGraph& graph,
                                         const std::vector<LossSample>& samples,
                                         const std::function<bool(Level)>& may_suspect) {
  const Filter allowed = [&](PartIndex part) { return may_suspect(graph.part(part).level); };
  const Scores scores(graph, samples);
  std::optional<PartIndex> best = scores.BestSignificant(allowed);
  if (!best) return std::nullopt;
  best = NarrowDown(graph, samples, *best, scores.Of(*best), allowed);
  const std::vector<LossSample> own = Crossing(graph, samples, *best);

  const Sum& sum = scores.sum(*best);
  LossSuspect suspect{{*best}, sum.sent, sum.lost, scores.IsSignificant(*best, sum.steady)};
  for (const LossSample& sample : own) {
    if (sample.lost > 0) suspect.failures.push_back(sample.links);
  }
  // One stall can cost each of a host's paths a probe, so only further losses show a fault.
  if (suspect.steady && IsManyLinksOfOneHost(graph.part(*best).level)) {
    suspect.steady =
        scores.IsSignificant(*best, sum.lost - static_cast<double>(suspect.failures.size()));
  }
  // The same goes for a link, until its loss has been measured with many probes.
  suspect.steady &= sum.sent >= kFewestMeasured;
  // Another part that lost mostly the same frames, and no others.
  const Scores shared(graph, own);
  suspect.alternative = scores.Best([&](PartIndex other) {
    return shared.sum(other).lost * 2 > sum.lost &&
           std::abs(scores.Of(other) - scores.Of(*best)) <= kAlternativeMargin && allowed(other) &&
           graph.part(other).links != graph.part(*best).links;
  });
  return suspect;
}

}  // namespace ualink::doctor
