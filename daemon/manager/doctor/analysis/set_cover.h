// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "daemon/manager/doctor/analysis/fault_graph.h"

namespace ualink::doctor {

// A path: the two links that a frame crosses. For a symptom of a single link, both are that link.
struct LinkPair {
  LinkIndex first;
  LinkIndex second;
};

inline bool Crosses(const FaultGraph& graph, LinkPair path, PartIndex part) {
  return graph.Contains(part, path.first) || graph.Contains(part, path.second);
}

// Where one yes-or-no symptom, such as "no carrier", was seen. Unlisted links are no evidence.
struct Symptom {
  std::vector<LinkPair> failures;
  // Links without the symptom. Each rules out every part that contains it.
  std::vector<LinkIndex> cleared;
  // Links without the symptom a while ago. They rule out a switch or tray only if no path through
  // it fails.
  std::vector<LinkIndex> cleared_earlier;
  // Limits the levels that can be suspected. Null allows all.
  std::function<bool(Level)> may_suspect;

  void Fail(LinkIndex link) { failures.push_back({link, link}); }
};

struct Suspect {
  PartIndex part;
  // Another part that explains the same reports equally well.
  std::optional<PartIndex> alternative;
  // What it explains that no part before it does.
  std::vector<LinkPair> failures;
};

// A small set of parts that explains the failures: it keeps taking the one that explains most of
// the rest.
std::vector<Suspect> GreedySetCover(const FaultGraph& graph, const Symptom& symptom);

}  // namespace ualink::doctor
