// SPDX-License-Identifier: Apache-2.0
// Links whose corrected errors are rising, before they lose a frame.
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

void AddEvidence(const DiagnosisContext& context, LinkIndex link, Cause& cause) {
  const FaultGraph& graph = context.graph;
  const LinkEnds& ends = context.signals.at(graph.link(link).id());
  for (const LinkSide side : kLinkSides) {
    const std::optional<EndHealth>& end = ends[static_cast<size_t>(side)];
    if (!end || !end->trend.degrading()) continue;
    std::string line =
        fmt::format("{} receives {:.1e} of bits wrong, and usually {:.1e}",
                    graph.DescribeEnd(link, side), end->trend.latest(), end->trend.usual());
    if (end->rx_power_dbm) line += fmt::format("; light {:.1f} dBm", *end->rx_power_dbm);
    if (end->temperature_c) line += fmt::format("; {:.0f} C", *end->temperature_c);
    cause.evidence.push_back(std::move(line));
  }
}

}  // namespace

void FindDegrading(DiagnosisContext& context) {
  if (context.signals.empty()) return;
  const FaultGraph& graph = context.graph;
  Symptom symptom{.may_suspect = [](Level level) { return level != Level::kDomain; }};
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (!context.signals.contains(graph.link(link).id())) {
      symptom.cleared.push_back(link);
    } else if (!context.Ignores(link)) {
      symptom.Fail(link);
    }
  }
  for (Suspect& suspect : GreedySetCover(graph, symptom)) {
    suspect.alternative.reset();
    Cause& cause = context.AddFinding(Kind::kDegrading, suspect);
    cause.predicate = "has more and more errors to correct";
    for (const LinkPair failure : suspect.failures) AddEvidence(context, failure.first, cause);
    cause.evidence.emplace_back(cause.evidence.empty()
                                    ? "they rose earlier, and are not yet known to be steady"
                                    : "frames are lost from about 2e-04");
    const Level level = cause.parts.front().level;
    cause.next_step =
        level <= Level::kStation || level == Level::kBundle
            ? "before it loses frames, drain it, and clean or replace its cable"
            : "before it loses frames, drain it, and check its connectors and cooling";
  }
}

}  // namespace ualink::doctor
