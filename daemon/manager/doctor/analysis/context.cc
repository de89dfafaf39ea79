// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/context.h"

#include <algorithm>

namespace ualink::doctor {

bool DiagnosisContext::HasFinding(Kind kind, const NamedPart& part) const {
  return std::ranges::any_of(causes, [&](const Cause& cause) {
    return cause.kind == kind && std::ranges::count(cause.parts, part) > 0;
  });
}

Cause& DiagnosisContext::AddFinding(Kind kind, const Suspect& suspect) {
  Cause cause{kind,
              {graph.Name(suspect.part)},
              suspect.alternative.has_value(),
              graph.part(suspect.part).links};
  if (suspect.alternative) {
    cause.parts.push_back(graph.Name(*suspect.alternative));
    std::ranges::copy_if(graph.part(*suspect.alternative).links, std::back_inserter(cause.links),
                         [&](LinkIndex link) { return !graph.Contains(suspect.part, link); });
  }
  return causes.emplace_back(std::move(cause));
}

void DiagnosisContext::MarkExplained(const Cause& cause) {
  for (LinkIndex link : cause.links) explained[link] = true;
}

}  // namespace ualink::doctor
