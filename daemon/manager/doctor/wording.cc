// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/wording.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/analysis/units.h"

namespace ualink::doctor {
namespace {

constexpr size_t kMostEvidence = 8;
constexpr Fraction kWhole{1, 1};

using Bandwidths = std::map<std::string, std::optional<Fraction>>;

// The vPod's bandwidth without its silent links, before the manager has acted on them.
Fraction WithoutSilentLinks(const Snapshot& snapshot, const VpodView& vpod,
                            const std::set<const LinkView*>& silent) {
  std::set<std::vector<PlaneId>> plane_sets;
  size_t ports = 1;
  for (AcceleratorId id : vpod.accelerators) {
    const std::vector<LinkView>& links = snapshot.accelerators.at(id)->links;
    std::vector<PlaneId> planes;
    for (const LinkView& link : links) {
      if (link.usable && link.plane && !silent.contains(&link)) planes.push_back(*link.plane);
    }
    std::ranges::sort(planes);
    plane_sets.insert(std::move(planes));
    ports = std::max(ports, links.size());
  }
  size_t fewest = ports;
  std::vector<PlaneId> shared;
  for (auto first = plane_sets.begin(); first != plane_sets.end(); ++first) {
    for (auto second = first; second != plane_sets.end(); ++second) {
      shared.clear();
      std::ranges::set_intersection(*first, *second, std::back_inserter(shared));
      fewest = std::min(fewest, shared.size());
    }
  }
  return Fraction::Of(static_cast<int>(fewest), static_cast<int>(ports));
}

// Links that neither end reports count as unusable, though they may well carry traffic.
bool IsOutOfSight(const Snapshot& snapshot, const VpodView& vpod) {
  return vpod.health == VpodHealth::kUnknown &&
         std::ranges::any_of(vpod.accelerators, [&](AcceleratorId id) {
           return snapshot.accelerators.at(id)->link_count.unknown > 0;
         });
}

Bandwidths ComputeBandwidths(const DiagnosisContext& context) {
  std::set<const LinkView*> silent;
  std::set<std::string> silenced_vpods;
  for (const Cause& cause : context.causes) {
    if (cause.kind != Kind::kSilent) continue;
    for (LinkIndex link : cause.links) {
      silent.insert(context.graph.link(link).view);
      silenced_vpods.insert(context.graph.link(link).accelerator->vpod);
    }
  }
  Bandwidths bandwidths;
  for (const auto& [name, vpod] : context.graph.snapshot().vpods) {
    bandwidths[name] = silenced_vpods.contains(name)
                           ? WithoutSilentLinks(context.graph.snapshot(), *vpod, silent)
                           : vpod->bandwidth;
    if (IsOutOfSight(context.graph.snapshot(), *vpod)) bandwidths[name].reset();
  }
  return bandwidths;
}

// The oldest first.
std::vector<AffectedVpod> FindAffected(const FaultGraph& graph, const Cause& cause,
                                       const Bandwidths& bandwidths) {
  std::set<const AcceleratorView*> accelerators;
  for (LinkIndex link : cause.links) accelerators.insert(graph.link(link).accelerator);
  std::map<VpodId, AffectedVpod> by_age;
  for (const AcceleratorView* accelerator : accelerators) {
    const auto found = bandwidths.find(accelerator->vpod);
    if (found == bandwidths.end()) continue;
    const VpodView& vpod = *graph.snapshot().vpods.at(found->first);
    // One that is leaving still has the vPod's name.
    if (std::ranges::count(vpod.accelerators, accelerator->id) == 0) continue;
    by_age[vpod.id] = {found->first, found->second};
  }
  std::vector<AffectedVpod> affected;
  for (const auto& [id, vpod] : by_age) affected.push_back(vpod);
  return affected;
}

std::string DescribeBandwidth(std::optional<Fraction> bandwidth, bool one) {
  if (!bandwidth) return "at unknown bandwidth";
  if (bandwidth == kWhole) return one ? "runs over it" : "run over it";
  if (bandwidth->numerator == 0) return one ? "has a member cut off" : "have members cut off";
  return fmt::format("at {} bandwidth", bandwidth->Text());
}

std::string DescribeImpact(const std::vector<AffectedVpod>& affected) {
  std::map<std::optional<Fraction>, std::vector<std::string>> by_bandwidth;
  for (const AffectedVpod& vpod : affected) by_bandwidth[vpod.bandwidth].push_back(vpod.name);
  std::vector<std::string> phrases;
  for (const auto& [bandwidth, names] : by_bandwidth) {
    const bool one = names.size() == 1;
    phrases.push_back(fmt::format("vpod{} {} {}", one ? "" : "s", JoinWords(names),
                                  DescribeBandwidth(bandwidth, one)));
  }
  return phrases.empty() ? "no vpod is affected" : JoinWords(phrases);
}

// A node, switch or tray is known by its name alone.
std::string Subject(const Cause& cause, const std::string& names) {
  const auto labelled = [](const NamedPart& part) {
    const bool bare = part.level >= Level::kNode && part.level != Level::kDomain;
    return bare ? part.name : fmt::format("{} {}", NameOf(part.level), part.name);
  };
  const NamedPart& first = cause.parts.front();
  if (cause.ambiguous) return labelled(first) + " or " + labelled(cause.parts.back());
  if (cause.parts.size() == 1) return labelled(first);
  return first.level >= Level::kNode ? names : fmt::format("{}s {}", NameOf(first.level), names);
}

// The step goes into the open finding, and from there into the status and the events. That also
// keeps the serial number of a dead part over a restart of the manager.
std::string WithSerials(const Snapshot& snapshot, const Cause& cause, const Finding& finding) {
  const auto open = snapshot.findings.find(fmt::format("{} {}", NameOf(cause.kind), finding.part));
  if (finding.hardware.empty()) {
    const bool says_more =
        open != snapshot.findings.end() && open->second->next_step.starts_with(finding.next_step);
    return says_more ? open->second->next_step : finding.next_step;
  }
  if (cause.recalled) return finding.next_step;
  std::vector<std::string> serials;
  for (const auto& [identity, place] : finding.hardware) {
    serials.push_back(finding.hardware.size() == 1 ? identity.serial
                                                   : identity.serial + " at " + place);
  }
  return fmt::format("{} (serial number{} {})", finding.next_step, serials.size() == 1 ? "" : "s",
                     JoinWords(serials));
}

Finding Describe(const DiagnosisContext& context, const Cause& cause,
                 const Bandwidths& bandwidths) {
  const FaultGraph& graph = context.graph;
  Finding finding{.kind = cause.kind,
                  .ambiguous = cause.ambiguous,
                  .affected = FindAffected(graph, cause, bandwidths),
                  .next_step = Printable(cause.next_step),
                  .hardware = FindUnits(context, cause)};
  for (LinkIndex link : cause.links) finding.links.push_back(graph.link(link).id());
  std::ranges::sort(finding.links);
  std::vector<std::string> names;
  for (const NamedPart& part : cause.parts) {
    names.push_back(Printable(part.name));
    finding.parts.push_back({part.level, names.back()});
  }
  finding.part = JoinWords(names, cause.ambiguous ? "or" : "and");
  finding.next_step = WithSerials(graph.snapshot(), cause, finding);

  for (const std::string& line : cause.evidence) {
    if (finding.evidence.size() < kMostEvidence) finding.evidence.push_back(Printable(line));
  }
  if (cause.evidence.size() > kMostEvidence) {
    finding.evidence.push_back(fmt::format("and {} more", cause.evidence.size() - kMostEvidence));
  }
  std::string extent = cause.links.size() == 1 ? graph.DescribeCable(cause.links.front())
                                               : Counted(cause.links.size(), "link");
  if (cause.ambiguous) extent = "the reports cannot tell which";
  if (cause.ambiguous && cause.links.size() == 2) {
    for (LinkIndex link : cause.links) {
      finding.evidence.push_back(Printable(
          fmt::format("link {} runs from {}", graph.Name(link).name, graph.DescribeCable(link))));
    }
  }
  const std::string reach =
      cause.links.empty() ? "" : fmt::format(": {}; {}", extent, DescribeImpact(finding.affected));
  finding.subject = Subject(cause, finding.part);
  finding.predicate = Printable(cause.predicate);
  finding.summary = Printable(
      fmt::format("{} {}{}; {}", finding.subject, finding.predicate, reach, finding.next_step));
  return finding;
}

}  // namespace

std::vector<Finding> FormatFindings(const DiagnosisContext& context) {
  std::vector<const Cause*> causes;
  for (const Cause& cause : context.causes) causes.push_back(&cause);
  std::ranges::stable_sort(causes, std::greater(), [](const Cause* cause) {
    return cause->parts.front().level == Level::kDomain ? SIZE_MAX : cause->links.size();
  });
  causes.resize(std::min(causes.size(), kMaxFindings));
  if (causes.empty()) return {};
  const Bandwidths bandwidths = ComputeBandwidths(context);
  std::vector<Finding> findings;
  for (const Cause* cause : causes) findings.push_back(Describe(context, *cause, bandwidths));
  return findings;
}

}  // namespace ualink::doctor
