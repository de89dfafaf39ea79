// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/placement.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace ualink {

IdSet Place(std::vector<Placeable> candidates, size_t size) {
  std::ranges::stable_sort(candidates, {}, &Placeable::dead_links);
  const size_t tolerated = candidates[size - 1].dead_links;
  std::map<NodeSlot, std::vector<Placeable>> nodes;
  for (const Placeable& candidate : candidates) {
    if (candidate.dead_links <= tolerated) nodes[candidate.node].push_back(candidate);
  }

  IdSet chosen;
  while (chosen.size() < size) {
    const size_t needed = size - chosen.size();
    const auto best = std::ranges::min_element(nodes, {}, [&](const auto& entry) {
      const size_t free = entry.second.size();
      const bool too_small = free < needed;
      return std::tuple(!entry.second.front().beside_members, too_small,
                        too_small ? needed - free : free - needed, entry.second.back().dead_links,
                        !entry.second.front().same_tenant);
    });
    for (const Placeable& candidate : best->second) {
      if (chosen.size() < size) chosen.insert(candidate.id);
    }
    nodes.erase(best);
  }
  return chosen;
}

}  // namespace ualink
