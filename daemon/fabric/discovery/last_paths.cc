// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/last_paths.h"

#include <algorithm>

#include "daemon/fabric/discovery/hold_down.h"

namespace ualink {
namespace {

// The planes on which a member could send. Both are sorted.
struct PlaneChoice {
  std::vector<PlaneId> sound;
  std::vector<PlaneId> all;

  auto operator<=>(const PlaneChoice&) const = default;
};

PlaneChoice ChoiceOf(const Accelerator& member) {
  PlaneChoice choice;
  for (const Port& port : member.ports) {
    const bool may_be_up = port.state == LinkState::kUp || port.state == LinkState::kUnknown;
    if (!port.record->plane || !may_be_up || port.drained) continue;
    choice.all.push_back(*port.record->plane);
    const bool suspect = port.record->hold.active || (port.far && port.far->owner->write.failing());
    if (!suspect && !port.fault_is_proven && port.fault != LinkFault::kSilent)
      choice.sound.push_back(*port.record->plane);
  }
  std::ranges::sort(choice.sound);
  std::ranges::sort(choice.all);
  return choice;
}

std::vector<PlaneId> SharedPlanes(const std::vector<PlaneId>& a, const std::vector<PlaneId>& b) {
  std::vector<PlaneId> shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return shared;
}

// Members with the same choice. There are few such groups, however many members.
struct ChoiceGroup {
  std::vector<Accelerator*> members;
  std::set<PlaneId> needed;
};

}  // namespace

void SpareLastPaths(Model& model, Vpod& vpod) {
  const auto has_proven_fault = [&](AcceleratorId id) {
    return std::ranges::any_of(model.accelerators.at(id).findings, &FindingRecord::out_of_use);
  };
  if (model.findings.empty() || std::ranges::none_of(vpod.record->members, has_proven_fault))
    return;

  std::map<PlaneChoice, ChoiceGroup> groups;
  for (AcceleratorId id : vpod.record->members) {
    Accelerator& member = model.accelerators.at(id);
    groups[ChoiceOf(member)].members.push_back(&member);
  }
  for (auto a = groups.begin(); a != groups.end(); ++a) {
    for (auto b = a; b != groups.end(); ++b) {
      if (!SharedPlanes(a->first.sound, b->first.sound).empty()) continue;
      for (const PlaneId plane : SharedPlanes(a->first.all, b->first.all)) {
        a->second.needed.insert(plane);
        b->second.needed.insert(plane);
      }
    }
  }
  for (const auto& [choice, group] : groups) {
    for (Accelerator* member : group.members) {
      bool changed = false;
      for (Port& port : member->ports) {
        const bool last = port.fault_is_proven && port.record->plane &&
                          group.needed.contains(*port.record->plane);
        changed |= std::exchange(port.last_path, last) != last;
      }
      if (!changed) continue;
      ExcludeLinks(model, *member);
      model.Touch(*member);
    }
  }
}

}  // namespace ualink
