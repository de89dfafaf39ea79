// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "daemon/manager/doctor/analysis/fault_graph.h"
#include "daemon/manager/doctor/analysis/readings.h"
#include "daemon/manager/doctor/analysis/set_cover.h"
#include "daemon/manager/doctor/analysis/signals.h"

namespace ualink::doctor {

// A root cause that a check has found. wording.h turns it into a Finding.
struct Cause {
  Kind kind;
  std::vector<NamedPart> parts;
  bool ambiguous = false;
  std::vector<LinkIndex> links;
  // Follows the parts' names, such as "is down".
  std::string predicate;
  std::vector<std::string> evidence;
  std::string next_step;
  bool recalled = false;  // Its words are those of an open finding.
};

// The inputs that all checks share, and what they have found so far.
struct DiagnosisContext {
  const FaultGraph& graph;
  Time now;
  const Signals& signals;
  const Inventory& inventory;
  const Readings& measurements;  // By link, as is the next.
  // Links that a cause found earlier accounts for. Later checks skip them.
  std::vector<bool> explained;

  std::vector<Cause> causes;
  std::vector<std::string> notes;

  bool Ignores(LinkIndex link) const { return explained[link] || graph.link(link).in_maintenance; }
  // It has had carrier for longer than LLDP may take, and an end has not heard the other.
  bool IsOverdueForLldp(const LinkView& link) const {
    return link.unheard_since && now - *link.unheard_since > graph.snapshot().link_timeout;
  }
  bool HasFinding(Kind kind, const NamedPart& part) const;
  // Adds a cause with the parts and links filled in. The reference lasts until the next.
  Cause& AddFinding(Kind kind, const Suspect& suspect);
  void MarkExplained(const Cause& cause);
};

}  // namespace ualink::doctor
