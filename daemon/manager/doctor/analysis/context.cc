// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/context.h"

#include <algorithm>

namespace ualink::doctor {

bool Examination::Names(Kind kind, const NamedPart& part) const {
  return std::ranges::any_of(causes, [&](const Cause& cause) {
    return cause.kind == kind && std::ranges::count(cause.parts, part) > 0;
  });
}

Cause& Examination::AddFinding(Kind kind, const Blame& blame) {
  Cause cause{
      kind, {graph.Name(blame.part)}, blame.rival.has_value(), graph.part(blame.part).links};
  if (blame.rival) {
    cause.parts.push_back(graph.Name(*blame.rival));
    std::ranges::copy_if(graph.part(*blame.rival).links, std::back_inserter(cause.links),
                         [&](LinkIndex link) { return !graph.Holds(blame.part, link); });
  }
  return causes.emplace_back(std::move(cause));
}

void Examination::Explain(const Cause& cause) {
  for (LinkIndex link : cause.links) explained[link] = true;
}

}  // namespace ualink::doctor
