// SPDX-License-Identifier: Apache-2.0
// Silent and lossy links that are out of use. No traffic or background probe crosses them, so no
// other check could see their fault. It stands until a trial disproves it: see finding_tracker.h.
#include <algorithm>

#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// None for a name that only a later version knows.
template <typename Enum, size_t kCount>
std::optional<Enum> EnumNamed(const std::array<std::string_view, kCount>& names,
                              std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<Enum>(found - names.begin()));
}

// A link that is down has a finding of its own, and one that is drained is being repaired.
std::vector<LinkIndex> FindRecalledLinks(const FaultGraph& graph, const FindingRecord& finding) {
  std::vector<LinkIndex> links;
  for (const PartId id : finding.links) {
    const auto link = std::ranges::lower_bound(graph.links(), id, {}, &GraphLink::id);
    if (link == graph.links().end() || link->id() != id) continue;
    if (!link->in_maintenance && link->view->state != LinkState::kDown) {
      links.push_back(static_cast<LinkIndex>(link - graph.links().begin()));
    }
  }
  return links;
}

}  // namespace

void RecallFindings(DiagnosisContext& context) {
  for (const auto& [key, finding] : context.graph.snapshot().findings) {
    const std::optional<Kind> kind = EnumNamed<Kind>(kKindNames, finding->kind);
    if (!kind || !finding->out_of_use || !finding->NeedsTrials()) continue;
    Cause cause{.kind = *kind,
                .ambiguous = finding->ambiguous,
                .links = FindRecalledLinks(context.graph, *finding),
                .predicate = finding->predicate,
                .evidence = finding->evidence,
                .next_step = finding->next_step,
                .recalled = true};
    for (const FindingPart& part : finding->parts) {
      if (const auto level = EnumNamed<Level>(kLevelNames, part.kind))
        cause.parts.push_back({*level, part.name});
    }
    if (cause.links.empty() || cause.parts.empty()) continue;
    cause.evidence.emplace_back(
        "it is out of use until probes in a vpod prove it sound, or until it is undrained");
    context.MarkExplained(cause);
    context.causes.push_back(std::move(cause));
  }
}

}  // namespace ualink::doctor
