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
constexpr double kRivalMargin = 3;
// A cable fails more often than what holds many.
constexpr double kWholePartHandicap = 2;

struct Sum {
  double sent = 0;
  double lost = 0;
  double usual = 0;

  void Add(const LossSample& trial) {
    sent += trial.sent;
    lost += trial.lost;
    usual += trial.sent * trial.usual_loss;
  }
};

// Compares two Poisson rates: the one seen, and the usual one.
double Score(const Sum& sum, Level level) {
  if (sum.lost <= sum.usual) return 0;
  return sum.lost * std::log(sum.lost / sum.usual) - (sum.lost - sum.usual) -
         (level == Level::kLink ? 0 : kWholePartHandicap);
}

void AddToParts(const FaultGraph& graph, const LossSample& trial, std::vector<Sum>& sums) {
  const auto& near = graph.link(trial.links.first).parts;
  const auto& far = graph.link(trial.links.second).parts;
  for (size_t level = 0; level < kLevels; ++level) {
    if (near[level]) sums[*near[level]].Add(trial);
    if (far[level] && far[level] != near[level]) sums[*far[level]].Add(trial);
  }
}

bool IsUp(const Examination& exam, LinkIndex link) {
  return !exam.Ignores(link) && exam.graph.link(link).view->state == LinkState::kUp;
}

}  // namespace

void ForEachProbeTrial(const Examination& exam,
                       const std::function<void(const LossSample&)>& visit) {
  for (LinkIndex near = 0; near < exam.graph.links().size(); ++near) {
    if (!exam.graph.link(near).view->plane || !IsUp(exam, near)) continue;
    const LinkReading& measurement = exam.measurements[near];
    LossSample rest{
        {near, near}, 1.0 * measurement.probes_from.sent, 1.0 * measurement.probes_from.lost};
    for (const auto& [peer, count] : exam.measurements.PeersOf(near)) {
      rest.sent -= count.sent;
      rest.lost -= count.lost;
      const std::optional<LinkIndex> far = exam.graph.FindFarLink(near, peer);
      if (far && IsUp(exam, *far)) visit({{near, *far}, 1.0 * count.sent, 1.0 * count.lost});
    }
    if (rest.sent > 0 && rest.lost == 0) visit(rest);
  }
}

std::optional<LossBlame> FindLikeliest(const FaultGraph& graph,
                                       const std::vector<LossSample>& trials,
                                       const std::function<LossSample(LossSample)>& adjust) {
  std::vector<Sum> sums(graph.parts().size());
  for (const LossSample& trial : trials) AddToParts(graph, adjust(trial), sums);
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

  LossBlame blame{{*best}, sums[*best].sent, sums[*best].lost};
  std::vector<Sum> shared(sums.size());
  for (const LossSample& measured : trials) {
    const LossSample trial = adjust(measured);
    if (trial.lost <= 0 || !Crosses(graph, trial.links, *best)) continue;
    blame.failures.push_back(trial.links);
    AddToParts(graph, trial, shared);
  }
  for (PartIndex other = 0; other < sums.size(); ++other) {
    const bool same_losses = shared[other].lost * 2 > blame.lost;
    if (!same_losses || graph.part(other).links == graph.part(*best).links) continue;
    if (score(other) < score(*best) - kRivalMargin) continue;
    if (!blame.rival || rank(other) > rank(*blame.rival)) blame.rival = other;
  }
  return blame;
}

}  // namespace ualink::doctor
