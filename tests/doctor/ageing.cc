// SPDX-License-Identifier: Apache-2.0
#include "tests/doctor/ageing.h"

#include <algorithm>
#include <random>

#include "tests/support/observed_rack.h"

namespace ualink::doctor {
namespace {

using std::chrono::hours;

struct DegradingLink {
  size_t cable = 0;
  Time starts;
  Time loses_frames;
  std::optional<Time> named_since;
};

std::map<PartId, DegradingLink> DrawDegradingLinks(ObservedRack& rack, std::mt19937_64& random) {
  const auto up_to = [&](Duration most) { return Duration(random() % most.count()); };
  const size_t cables = rack.devices().cables().size(), ports = rack.rack().ports_per_accelerator();
  std::map<PartId, DegradingLink> links;
  while (links.size() < cables / 25) {
    const size_t cable = random() % cables;
    const PartId id =
        PartId::Link(AcceleratorId(static_cast<uint16_t>(cable / ports)), cable % ports);
    if (links.contains(id)) continue;
    const LinkSide side = kLinkSides[random() % 2];
    // Some begin as the manager does, so that it never sees their steady rate.
    const Time start = rack.testbed().now() + (random() % 8 == 0 ? hours(0) : up_to(hours(24)));
    rack.signals().Degrade(cable, side, start, hours(1) + up_to(hours(23)));
    links[id] = {cable, start, rack.signals().LosesFramesAt(cable, side)};
  }
  return links;
}

void Score(const Diagnosis& diagnosis, Time now, std::map<PartId, DegradingLink>& links,
           AgeingOutcome& outcome) {
  std::set<PartId> named;
  for (const Finding& finding : diagnosis.findings) {
    const auto degrades = [&](PartId id) {
      return links.contains(id) && links.at(id).starts < now;
    };
    if (finding.kind == Kind::kDegrading && std::ranges::all_of(finding.links, degrades)) {
      named.insert(finding.links.begin(), finding.links.end());
    } else {
      outcome.false_findings.push_back(finding.summary);
    }
  }
  for (auto& [id, link] : links)
    link.named_since = named.contains(id) ? link.named_since.value_or(now) : std::optional<Time>();
}

}  // namespace

AgeingOutcome RunAgeingScenario(const Rack& rack, uint64_t seed) {
  std::mt19937_64 random(seed);
  ObservedRack observed(rack, static_cast<uint32_t>(random()));
  observed.Run(1);
  std::map<PartId, DegradingLink> links = DrawDegradingLinks(observed, random);
  AgeingOutcome outcome{.steady_links = observed.devices().cables().size() - links.size()};
  std::vector<PartId> troubled;
  while (!links.empty()) {
    // What would lose frames before the next reading is judged by those so far.
    std::erase_if(links, [&](const auto& entry) {
      const DegradingLink& link = entry.second;
      if (link.loses_frames > observed.testbed().now() + HealthSchedule::kInterval) return false;
      outcome.warnings.push_back(link.loses_frames - link.named_since.value_or(link.loses_frames));
      observed.signals().Replace(link.cable);
      for (const bool plugged : {false, true}) {
        observed.devices().SetPlugged(link.cable, plugged);
        observed.testbed().Drain();
      }
      return true;
    });
    observed.SkipTime(HealthSchedule::kInterval);
    // A diagnosis after each reading would take most of the time, and differs only when this does.
    std::vector<PartId> latest;
    for (const auto& [link, counts] : observed.health().TakeTroubled()) latest.push_back(link);
    if (std::exchange(troubled, latest) != latest)
      Score(observed.Diagnose(), observed.testbed().now(), links, outcome);
  }
  return outcome;
}

}  // namespace ualink::doctor
