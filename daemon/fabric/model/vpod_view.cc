// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/vpod_view.h"

#include <algorithm>

#include "common/domain/host_list.h"
#include "daemon/fabric/model/tables.h"

namespace ualink {
namespace {

using Planes = std::vector<PlaneId>;  // Sorted.

// Members with the same usable planes. There are few such groups, however many members.
using Group = std::vector<const Accelerator*>;

size_t CountShared(const Planes& a, const Planes& b) {
  size_t shared = 0;
  for (auto i = a.begin(), j = b.begin(); i != a.end() && j != b.end();) {
    shared += *i == *j;
    ++(*i < *j ? i : j);
  }
  return shared;
}

Planes PlanesWithout(const Accelerator& member, PartId part) {
  Planes planes = member.usable_planes;
  for (const Port& port : member.ports) {
    if (port.record->plane && port.place().IsOn(part)) std::erase(planes, *port.record->plane);
  }
  return planes;
}

// Whether the link is lost through its switch, which no change of members would make good.
bool IsLostAtSwitch(const Model& model, const Port& port, std::optional<PartId> without) {
  if (!port.far) return false;
  const Switch& device = *port.far->owner;
  const auto holds_it = [&](PartId part) { return part == without || model.drains.contains(part); };
  if (holds_it(PartId::Of(device.position)) || holds_it(PartId::Tray(device.position.tray)))
    return true;
  if (port.switch_at_fault || (device.link_count.up == 0 && device.link_count.total > 1))
    return true;
  return port.state != LinkState::kDown && !port.excluded && port.fault == LinkFault::kNone &&
         !device.worth_waiting_for();
}

// The switches that cost the member all the paths that it lacks. None if a link of its own is bad.
std::vector<std::string> FindLostSwitches(const Model& model, const Accelerator& member,
                                          const Planes& planes, std::optional<PartId> without) {
  std::set<std::string> names;
  for (const Port& port : member.ports) {
    if (port.record->plane && std::ranges::binary_search(planes, *port.record->plane)) continue;
    if (!IsLostAtSwitch(model, port, without)) return {};
    names.insert(port.far->owner->record->name);
  }
  return {names.begin(), names.end()};
}

// Accelerators of one node reach each other without a switch, so only such a pair can be cut.
std::optional<std::pair<AcceleratorId, AcceleratorId>> PairAcrossNodes(const Group& a,
                                                                       const Group& b) {
  for (const auto& [one, others] : {std::pair(a.front(), &b), std::pair(b.front(), &a)}) {
    for (const Accelerator* other : *others) {
      if (other->node != one->node) return std::minmax(one->id, other->id);
    }
  }
  return std::nullopt;
}

// Each pair of groups once, and each group with itself.
template <typename Groups, typename Visit>
void ForEachPair(const Groups& groups, Visit visit) {
  for (auto a = groups.begin(); a != groups.end(); ++a) {
    for (auto b = a; b != groups.end(); ++b) visit(*a, *b);
  }
}

struct WorstPair {
  size_t shared = SIZE_MAX;
  std::string detail;
  bool partitioned = false;
  const std::pair<const Planes, Group>* weaker = nullptr;  // If it alone sets the figure.
};

WorstPair FindWorstPair(const std::map<Planes, Group>& groups, size_t ports) {
  WorstPair worst;
  ForEachPair(groups, [&](const auto& a, const auto& b) {
    const size_t shared = CountShared(a.first, b.first);
    if (shared == 0 && PairAcrossNodes(a.second, b.second)) worst.partitioned = true;
    if (shared >= worst.shared) return;
    worst.shared = shared;
    const Accelerator& weaker = *(a.first.size() == shared ? a : b).second.front();
    const bool alone = std::min(a.first.size(), b.first.size()) == shared;
    worst.weaker = !alone ? nullptr : a.first.size() == shared ? &a : &b;
    worst.detail = alone ? fmt::format("accelerator {} on {} can use {} of {} links", weaker.id,
                                       weaker.node->record->name, shared, ports)
                         : fmt::format("accelerators {} and {} share {} of {} paths",
                                       a.second.front()->id, b.second.front()->id, shared, ports);
  });
  return worst;
}

// The members that have too few paths, and both members of a pair that shares too few; but none
// that lacks only what its switches have lost.
std::vector<AcceleratorId> FindWeak(const Model& model, const std::map<Planes, Group>& groups,
                                    size_t ports, Fraction floor, std::optional<PartId> without) {
  const auto too_few = [&](size_t paths) {
    return Fraction{static_cast<int>(paths), static_cast<int>(ports)} < floor;
  };
  std::set<const Group*> weak;
  ForEachPair(groups, [&](const auto& a, const auto& b) {
    if (&a != &b && (too_few(a.first.size()) || too_few(b.first.size()))) return;
    if (too_few(CountShared(a.first, b.first))) weak.insert({&a.second, &b.second});
  });
  std::vector<AcceleratorId> ids;
  for (const auto& [planes, group] : groups) {
    if (!weak.contains(&group)) continue;
    for (const Accelerator* member : group) {
      if (FindLostSwitches(model, *member, planes, without).empty()) ids.push_back(member->id);
    }
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::shared_ptr<const FindingRecord>> FindingsOn(const Model& model,
                                                             const IdSet& members) {
  std::set<const FindingRecord*> on_members;
  for (AcceleratorId id : members) {
    for (const auto& finding : model.accelerators.at(id).findings) on_members.insert(finding.get());
  }
  std::vector<std::shared_ptr<const FindingRecord>> findings;
  for (const auto& [key, finding] : model.findings) {
    if (on_members.contains(finding.get())) findings.push_back(finding);
  }
  return findings;
}

// Whether a fault keeps members from their vPod, so that they lack paths over sound links.
bool IsHeldUp(const Model& model, const VpodView& view) {
  if (view.record.phase != VpodPhase::kConfirmed && view.record.joiners.empty()) return false;
  for (AcceleratorId id : view.accelerators) {
    if (model.accelerators.at(id).quarantined()) return true;
  }
  return std::ranges::any_of(view.pending, [](const DeviceCondition& device) {
    using enum ConditionCode;
    const ConditionCode code = device.why.code;
    return code != kAwaited && code != kUnconfirmed && code != kAwaitsLinks;
  });
}

// A link that loses frames degrades its vPod even while it is in use.
void AddLinkFault(VpodView& view) {
  const auto finding = std::ranges::find_if(
      view.findings, [](const auto& one) { return one->fault != LinkFault::kNone; });
  if (finding == view.findings.end()) return;
  if (view.health == VpodHealth::kHealthy) view.health = VpodHealth::kDegraded;
  // A finding may name other tenants' links.
  const std::string fault = view.record.tenant.empty() ? (*finding)->Text() : "a link is faulty";
  view.detail = fault + (view.detail.empty() ? "" : ", and ") + view.detail;
}

// A member that its node does not report makes a healthy vPod's health unknown. A vPod that is
// already degraded or partitioned stays so.
void AddUnreportedMember(const Model& model, const Accelerator& silent, VpodView& view) {
  if (view.health == VpodHealth::kHealthy) view.health = VpodHealth::kUnknown;
  view.detail +=
      fmt::format("{}{} does not report accelerator {}", view.detail.empty() ? "" : ", and ",
                  silent.node->record->name, silent.id);
  if (silent.node->contact == Contact::kLost) view.last_contact = silent.node->last_contact;
  if (view.last_contact) *view.last_contact += model.clock_step;
}

ReductionView ViewOfReduction(const Model& model, const VpodRecord& vpod) {
  if (vpod.encryption) return {.detail = "an engine cannot read an encrypted vpod's frames"};
  ReductionView view;
  bool any_engine = false;
  for (const auto& [position, device] : model.switches) {
    if (!device.connected() || device.engine_slots == 0) continue;
    any_engine = true;
    const uint16_t slots = SlotsOf(device, vpod.vlan);
    if (slots != 0) view.slots = view.engines++ == 0 ? slots : std::min(view.slots, slots);
  }
  if (view.engines == 0) {
    view.detail = any_engine ? "no engine has given it slots; older vpods come first"
                             : "no switch that answers has an engine";
  }
  return view;
}

}  // namespace

void ComputeHealth(const Model& model, VpodView& view, std::optional<PartId> without) {
  view.below_floor = false;
  view.weak_members.clear();
  view.detail.clear();
  view.findings = FindingsOn(model, view.accelerators);
  std::map<Planes, Group> groups;
  size_t ports = 0;
  const Accelerator* silent = nullptr;
  const Accelerator* dead = nullptr;
  bool awaited = false;
  for (AcceleratorId id : view.accelerators) {
    const Accelerator& member = model.accelerators.at(id);
    (without ? groups[PlanesWithout(member, *without)] : groups[member.usable_planes])
        .push_back(&member);
    ports = std::max(ports, member.ports.size());
    awaited |= member.node->contact == Contact::kAwaited;
    if (member.dead()) {
      dead = &member;
    } else if (!member.reported &&
               (!silent || member.node->last_contact < silent->node->last_contact)) {
      silent = &member;
    }
  }
  WorstPair worst = FindWorstPair(groups, ports);
  view.bandwidth = ports == 0
                       ? Fraction{1, 1}
                       : Fraction::Of(static_cast<int>(worst.shared), static_cast<int>(ports));

  if (dead) {
    view.health = VpodHealth::kPartitioned;
    view.detail =
        fmt::format("{} does not answer, and its links are down", dead->node->record->name);
  } else if (silent && awaited) {
    // The manager has only just started, and does not know the paths yet.
    view.health = VpodHealth::kUnknown;
    return AddUnreportedMember(model, *silent, view);
  } else if (ports == 0 || worst.shared == ports) {
    view.health = VpodHealth::kHealthy;
  } else {
    view.health = worst.partitioned ? VpodHealth::kPartitioned : VpodHealth::kDegraded;
    const std::vector<std::string> switches =
        worst.weaker
            ? FindLostSwitches(model, *worst.weaker->second.front(), worst.weaker->first, without)
            : std::vector<std::string>();
    view.detail = switches.empty() ? std::move(worst.detail)
                                   : fmt::format("{} of {} paths are left without {}", worst.shared,
                                                 ports, FoldNames(switches));
  }
  if (view.health == VpodHealth::kHealthy && !silent && IsHeldUp(model, view)) {
    view.health = VpodHealth::kDegraded;
    view.detail = "a fault keeps members from joining it";
  }
  AddLinkFault(view);
  if (silent && !dead) AddUnreportedMember(model, *silent, view);
  view.below_floor = view.bandwidth < view.record.floor;
  if (view.below_floor)
    view.weak_members = FindWeak(model, groups, ports, view.record.floor, without);
}

std::optional<std::pair<AcceleratorId, AcceleratorId>> FindPairCutBy(const Model& model,
                                                                     const IdSet& members,
                                                                     PartId part) {
  struct Paths {
    Planes now;
    Planes later;
    auto operator<=>(const Paths&) const = default;
  };
  std::map<Paths, Group> groups;
  for (AcceleratorId id : members) {
    const Accelerator& member = model.accelerators.at(id);
    groups[{member.usable_planes, PlanesWithout(member, part)}].push_back(&member);
  }
  std::optional<std::pair<AcceleratorId, AcceleratorId>> cut;
  ForEachPair(groups, [&](const auto& a, const auto& b) {
    if (!cut && CountShared(a.first.later, b.first.later) == 0 &&
        CountShared(a.first.now, b.first.now) > 0) {
      cut = PairAcrossNodes(a.second, b.second);
    }
  });
  return cut;
}

VpodView ViewOfVpod(const Model& model, const Vpod& vpod) {
  VpodView view{
      .id = vpod.id,
      .record = *vpod.record,
      .accelerators = vpod.live() ? vpod.record->members : vpod.record->leavers,
      .pending = vpod.pending,
      .key_pending = vpod.key_pending,
  };
  if (!vpod.live()) view.state = VpodState::kDeleting;
  if (vpod.record->phase == VpodPhase::kConfirmed && vpod.pending.empty()) {
    view.state = VpodState::kReady;
  }
  std::set<NodeSlot> slots;
  for (AcceleratorId id : view.accelerators) {
    const Accelerator& member = model.accelerators.at(id);
    slots.insert(member.node->slot);
    view.open_windows += member.open_windows;
  }
  for (NodeSlot slot : slots) view.nodes.push_back(model.nodes.at(slot).record->name);
  ComputeHealth(model, view);
  if (vpod.record->reduce && vpod.live()) view.reduction = ViewOfReduction(model, *vpod.record);
  return view;
}

VpodView PreviewVpod(const Model& model, VpodId id, const VpodRecord& record) {
  Vpod vpod{.id = id, .record = Persisted(record)};
  // A change of labels alone leaves it waiting for whatever it was.
  const auto known = model.vpods.find(id);
  if (known != model.vpods.end() && known->second.record->members == record.members &&
      record.live()) {
    vpod.pending = known->second.pending;
  }
  return ViewOfVpod(model, vpod);
}

}  // namespace ualink
