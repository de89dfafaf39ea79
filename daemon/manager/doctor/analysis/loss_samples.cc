// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/loss_samples.h"

#include <algorithm>
#include <cmath>

namespace ualink::doctor {
namespace {

// Scores are natural logarithms of odds. Chance reaches this one once in 22,000 times at most.
constexpr double kLeastScore = 10;
constexpr double kFewestLost = 4;
constexpr double kLeastExcess = 2;
// A part that is less than 20 times as likely as another has not been told from it.
constexpr double kAlternativeMargin = 3;
// Cables fail more often than the larger parts, so those need more evidence.
constexpr double kLargePartPenalty = 2;

struct Sum {
  double sent = 0;
  double lost = 0;
  double usual = 0;

  void Add(const LossSample& sample) {
    sent += sample.sent;
    lost += sample.lost;
    usual += sample.sent * sample.usual_loss;
  }
};

// Compares two Poisson rates: the one seen, and the usual one.
double Score(const Sum& sum, Level level) {
  if (sum.lost <= sum.usual) return 0;
  return sum.lost * std::log(sum.lost / sum.usual) - (sum.lost - sum.usual) -
         (level == Level::kLink ? 0 : kLargePartPenalty);
}

void AddToParts(const FaultGraph& graph, const LossSample& sample, std::vector<Sum>& sums) {
  const auto& near = graph.link(sample.links.first).parts;
  const auto& far = graph.link(sample.links.second).parts;
  for (size_t level = 0; level < kLevels; ++level) {
    if (near[level]) sums[*near[level]].Add(sample);
    if (far[level] && far[level] != near[level]) sums[*far[level]].Add(sample);
  }
}

bool IsUp(const DiagnosisContext& context, LinkIndex link) {
  return !context.Ignores(link) && context.graph.link(link).view->state == LinkState::kUp;
}

}  // namespace

void ForEachProbeSample(const DiagnosisContext& context,
                        const std::function<void(const LossSample&)>& visit) {
  for (LinkIndex near = 0; near < context.graph.links().size(); ++near) {
    if (!context.graph.link(near).view->plane || !IsUp(context, near)) continue;
    const LinkReading& measurement = context.measurements[near];
    LossSample rest{
        {near, near}, 1.0 * measurement.probes_from.sent, 1.0 * measurement.probes_from.lost};
    for (const auto& [peer, count] : context.measurements.PeersOf(near)) {
      rest.sent -= count.sent;
      rest.lost -= count.lost;
      const std::optional<LinkIndex> far = context.graph.FindFarLink(near, peer);
      if (far && IsUp(context, *far)) visit({{near, *far}, 1.0 * count.sent, 1.0 * count.lost});
    }
    if (rest.sent > 0 && rest.lost == 0) visit(rest);
  }
}

std::optional<LossSuspect> FindLikeliest(const FaultGraph& graph,
                                         const std::vector<LossSample>& samples,
                                         const std::function<LossSample(LossSample)>& adjust) {
  std::vector<Sum> sums(graph.parts().size());
  for (const LossSample& sample : samples) AddToParts(graph, adjust(sample), sums);
  const auto score = [&](PartIndex part) { return Score(sums[part], graph.part(part).level); };
  // Of equal scores, the lower level wins.
  const auto rank = [&](PartIndex part) {
    return std::pair(score(part), -static_cast<int>(graph.part(part).level));
  };
  std::optional<PartIndex> best;
  for (PartIndex part = 0; part < sums.size(); ++part) {
    const Sum& sum = sums[part];
    if (sum.lost < std::max(kFewestLost, kLeastExcess * sum.usual)) continue;
    if (score(part) >= kLeastScore && (!best || rank(part) > rank(*best))) best = part;
  }
  if (!best) return std::nullopt;

  LossSuspect suspect{{*best}, sums[*best].sent, sums[*best].lost};
  std::vector<Sum> shared(sums.size());
  for (const LossSample& measured : samples) {
    const LossSample sample = adjust(measured);
    if (sample.lost <= 0 || !Crosses(graph, sample.links, *best)) continue;
    suspect.failures.push_back(sample.links);
    AddToParts(graph, sample, shared);
  }
  for (PartIndex other = 0; other < sums.size(); ++other) {
    const bool same_losses = shared[other].lost * 2 > suspect.lost;
    if (!same_losses || graph.part(other).links == graph.part(*best).links) continue;
    if (score(other) < score(*best) - kAlternativeMargin) continue;
    if (!suspect.alternative || rank(other) > rank(*suspect.alternative))
      suspect.alternative = other;
  }
  return suspect;
}

}  // namespace ualink::doctor
