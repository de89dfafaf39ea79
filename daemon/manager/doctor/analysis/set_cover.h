// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "daemon/manager/doctor/analysis/fault_graph.h"

namespace ualink::doctor {

// Two links that a frame takes in turn. For what one link tells alone, they are the same.
struct LinkPair {
  LinkIndex first;
  LinkIndex second;
};

inline bool Crosses(const FaultGraph& graph, LinkPair path, PartIndex part) {
  return graph.Holds(part, path.first) || graph.Holds(part, path.second);
}

// What is known of one yes-or-no symptom. A link that is mentioned nowhere tells nothing.
struct Symptom {
  std::vector<LinkPair> failures;
  // Free of it, and so is each part that holds one.
  std::vector<LinkIndex> cleared;
  // Free of it a while ago. That clears a switch or tray only if no path through it fails.
  std::vector<LinkIndex> cleared_earlier;
  // Null for every part.
  std::function<bool(Level)> may_blame;

  void Fail(LinkIndex link) { failures.push_back({link, link}); }
};

struct Blame {
  PartIndex part;
  // It would explain the same reports, and they cannot tell the two apart.
  std::optional<PartIndex> rival;
  // What it explains that no part before it does.
  std::vector<LinkPair> failures;
};

// Few parts that explain the failures: each time, the one that explains most of what is left.
std::vector<Blame> Cover(const FaultGraph& graph, const Symptom& symptom);

}  // namespace ualink::doctor
