// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/vpod_health.h"

#include <algorithm>
#include <numeric>

namespace ualink {
namespace {

// Members with the same usable planes. There are few such groups, however many members.
struct Group {
  const Accelerator* example = nullptr;
  bool spans_nodes = false;
};

size_t CountShared(const std::vector<PlaneId>& a, const std::vector<PlaneId>& b) {
  return static_cast<size_t>(std::ranges::count_if(
      a, [&](PlaneId plane) { return std::ranges::binary_search(b, plane); }));
}

struct WorstPair {
  size_t shared = SIZE_MAX;
  const Accelerator* first = nullptr;
  const Accelerator* second = nullptr;
  bool partitioned = false;
};

WorstPair FindWorstPair(const std::map<std::vector<PlaneId>, Group>& groups) {
  WorstPair worst;
  for (auto a = groups.begin(); a != groups.end(); ++a) {
    for (auto b = a; b != groups.end(); ++b) {
      const size_t shared = CountShared(a->first, b->first);
      // Accelerators of one node reach each other without a switch.
      const bool needs_switch = a->second.spans_nodes || b->second.spans_nodes ||
                                a->second.example->node != b->second.example->node;
      worst.partitioned |= shared == 0 && needs_switch;
      if (shared < worst.shared) {
        worst = {shared, a->second.example, b->second.example, worst.partitioned};
      }
    }
  }
  return worst;
}

std::string Describe(const WorstPair& worst, size_t ports) {
  for (const Accelerator* member : {worst.first, worst.second}) {
    if (member->usable_planes.size() > worst.shared) continue;
    return fmt::format("accelerator {} on {} can use {} of {} links", member->id,
                       member->node->name, worst.shared, ports);
  }
  return fmt::format("accelerators {} and {} share {} of {} paths", worst.first->id,
                     worst.second->id, worst.shared, ports);
}

bool HasDownLinksOnly(const Accelerator& member) {
  const auto in_state = [&](LinkState state) {
    return std::ranges::count(member.ports, state, &Port::state) > 0;
  };
  return in_state(LinkState::kDown) && !in_state(LinkState::kUp);
}

}  // namespace

void JudgeVpod(const Model& model, VpodView& view) {
  std::map<std::vector<PlaneId>, Group> groups;
  size_t ports = 0;
  const Accelerator* silent = nullptr;
  const Accelerator* dead = nullptr;
  for (AcceleratorId id : view.accelerators) {
    const Accelerator& member = model.accelerators.at(id);
    Group& group = groups[member.usable_planes];
    if (!group.example) group.example = &member;
    group.spans_nodes |= group.example->node != member.node;
    ports = std::max(ports, member.ports.size());
    if (!member.reported) (HasDownLinksOnly(member) ? dead : silent) = &member;
  }
  const WorstPair worst = FindWorstPair(groups);
  view.bandwidth = {1, 1};
  if (ports > 0) {
    const size_t divisor = std::gcd(worst.shared, ports);
    view.bandwidth = {static_cast<int>(worst.shared / divisor), static_cast<int>(ports / divisor)};
  }

  if (dead) {
    view.health = VpodHealth::kPartitioned;
    view.detail = fmt::format("{} does not answer, and its links are down", dead->node->name);
  } else if (silent) {
    view.health = VpodHealth::kUnknown;
    view.detail = fmt::format("{} does not report accelerator {}", silent->node->name, silent->id);
  } else if (ports == 0 || worst.shared == ports) {
    view.health = VpodHealth::kHealthy;
  } else {
    view.health = worst.partitioned ? VpodHealth::kPartitioned : VpodHealth::kDegraded;
    view.detail = Describe(worst, ports);
  }
}

}  // namespace ualink
