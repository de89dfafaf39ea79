// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/background.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace ualink::doctor {
namespace {

// A link that scores less against the better half of its accelerator's is taken to be like them.
constexpr double kOutlierScore = 4;

struct Probes {
  double sent = 0;
  double lost = 0;
};

// The share that they lose, a standard error too high. So few probes prove little.
double HighShare(std::span<const Probes> links) {
  Probes sum;
  for (const Probes& link : links) sum = {sum.sent + link.sent, sum.lost + link.lost};
  return sum.sent > 0 ? (sum.lost + 1 + std::sqrt(sum.lost)) / sum.sent : 0;
}

// The better half has no faulty link, but it is also the luckier half, and by itself too low. So
// it only serves to tell which links to leave out.
double BackgroundOf(std::vector<Probes> links) {
  std::ranges::sort(links, {}, [](const Probes& link) { return link.lost / link.sent; });
  const double low = kUsualProbeLoss + HighShare(std::span(links).first((links.size() + 1) / 2));
  std::erase_if(links, [&](const Probes& link) {
    return ExcessScore(link.lost, link.sent * low) > kOutlierScore;
  });
  return HighShare(links);
}

}  // namespace

void SetUsualLoss(const FaultGraph& graph, std::vector<LossSample>& samples) {
  std::vector<Probes> by_link(graph.links().size());
  for (const LossSample& sample : samples) {
    const auto add = [&](Probes& sum) { sum = {sum.sent + sample.sent, sum.lost + sample.lost}; };
    add(by_link[sample.links.first]);
    if (sample.links.second != sample.links.first) add(by_link[sample.links.second]);
  }
  std::vector<double> background(graph.links().size());
  for (const GraphPart& part : graph.parts()) {
    if (part.level != Level::kAccelerator) continue;
    std::vector<Probes> probed;
    for (LinkIndex link : part.links) {
      if (by_link[link].sent > 0) probed.push_back(by_link[link]);
    }
    const double share = BackgroundOf(std::move(probed));
    for (LinkIndex link : part.links) background[link] = share;
  }
  for (LossSample& sample : samples) {
    sample.usual_loss =
        kUsualProbeLoss + std::max(background[sample.links.first], background[sample.links.second]);
  }
}

}  // namespace ualink::doctor
