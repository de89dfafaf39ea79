// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/change_set.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"
#include "daemon/fabric/model/difference.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/vpod_view.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/members.h"
#include "daemon/fabric/plan/tenancy.h"

namespace ualink {
namespace {

absl::Status CheckJoiners(const Model& model, const VpodChangeSet& changes,
                          const Difference& difference) {
  for (AcceleratorId id : difference.added) {
    const Vpod* holder = model.accelerators.at(id).vpod;
    const auto changed = holder ? changes.find(holder->record->name) : changes.end();
    const bool released =
        changed != changes.end() && !(changed->second && changed->second->members.contains(id));
    RETURN_IF_ERROR(CheckJoiner(model, *changes.at(difference.vpod), id, released));
  }
  return absl::OkStatus();
}

void AddWindowLosses(const Model& model, const Difference& difference, Plan& plan) {
  uint64_t windows = 0;
  IdSet busy;
  std::map<std::string, IdSet> silent;  // By node.
  for (AcceleratorId id : difference.removed) {
    const Accelerator& leaver = model.accelerators.at(id);
    if (!MayBeBusy(leaver)) continue;
    const bool known = leaver.reported && leaver.open_windows > 0;
    (known ? busy : silent[leaver.node->record->name]).insert(id);
    if (known) windows += leaver.open_windows;
  }
  const std::string vpod = Quoted(difference.vpod);
  if (windows > 0) {
    const bool whole = difference.kind == DifferenceKind::kDelete;
    plan.losses.push_back(
        {LossKind::kOpenWindows, difference.vpod, busy,
         fmt::format("vpod {}: programs have {} {}", vpod, Counted(windows, "open window"),
                     whole ? "in it" : "on the accelerators that leave: " + FormatIds(busy)),
         "stop them"});
  }
  for (const auto& [node, ids] : silent) {
    plan.losses.push_back({LossKind::kOpenWindows, difference.vpod, ids,
                           fmt::format("vpod {}: {} does not report {}, where programs may have "
                                       "open windows",
                                       vpod, node, NameAccelerators(ids)),
                           "bring its agent back"});
  }
}

void AddInterruption(const Model& model, const Vpod& vpod, const Difference& difference,
                     Plan& plan) {
  if (difference.interrupted.empty() || !MayBeBusy(model, vpod.record->members)) return;
  plan.losses.push_back(
      {LossKind::kTraffic, difference.vpod, difference.interrupted,
       fmt::format("vpod {}: {} cannot change members under traffic, so this interrupts "
                   "accelerators {}",
                   Quoted(difference.vpod),
                   model.accelerators.at(*difference.interrupted.begin()).node->record->name,
                   FormatIds(difference.interrupted)),
       "stop the programs"});
}

void FindInterrupted(const Model& model, const Vpod& vpod, Difference& difference) {
  if (difference.added.empty() && difference.removed.empty()) return;
  for (AcceleratorId id : vpod.record->members) {
    if (!difference.removed.contains(id) && model.accelerators.at(id).node->Lacks(kLiveMembers)) {
      difference.interrupted.insert(id);
    }
  }
  if (difference.interrupted.empty()) return;
  difference.detail += "; interrupts the traffic of " + FormatIds(difference.interrupted);
}

void AddPathLosses(const Model& model, const Vpod* before, const VpodView& after, Plan& plan) {
  const auto is_cut = [](const VpodView& view) { return view.health == VpodHealth::kPartitioned; };
  const auto has_drained_link = [&](AcceleratorId id) {
    return std::ranges::any_of(model.accelerators.at(id).ports, &Port::drained);
  };
  const std::string& name = after.record.name;
  if (is_cut(after) && !(before && is_cut(*before->view)) &&
      std::ranges::any_of(after.accelerators, has_drained_link)) {
    plan.losses.push_back({LossKind::kTraffic,
                           name,
                           {},
                           fmt::format("vpod {}: drains would leave it without a path: {}",
                                       Quoted(name), after.detail),
                           "see `ualctl drain list`"});
  } else if (before) {
    AddFloorLoss(*before->view, after, "choose other accelerators", plan.losses);
  }
}

// Whoever was granted the vPod and is no member any more becomes a leaver.
void ChangeMembers(const Model& model, VpodRecord& record, const Difference& difference) {
  for (AcceleratorId id : difference.removed) {
    record.members.erase(id);
    record.joiners.erase(id);
    if (model.accelerators.at(id).granted()) record.leavers.insert(id);
  }
  if (record.encryption && !difference.removed.empty()) record.encryption->due = true;
  record.members.insert(difference.added.begin(), difference.added.end());
  record.joiners.insert(difference.added.begin(), difference.added.end());
  if (difference.kind == DifferenceKind::kDelete) {
    record.phase = VpodPhase::kDeleting;
  } else if (!difference.added.empty() || !difference.removed.empty()) {
    record.phase = VpodPhase::kChanging;
  }
}

Event EventOf(const Difference& difference) {
  static constexpr std::pair<EventKind, const char*> kKinds[] = {
      {EventKind::kVpodCreated, "is to be created"},
      {EventKind::kVpodChanged, "is to be changed"},
      {EventKind::kVpodDeleted, "is to be deleted"}};
  const auto [kind, what] = kKinds[static_cast<int>(difference.kind)];
  Event event{.kind = kind,
              .text = fmt::format("vpod {} {}: {}", difference.vpod, what, difference.detail),
              .vpods = {difference.vpod}};
  std::ranges::set_union(difference.added, difference.removed,
                         std::back_inserter(event.accelerators));
  return event;
}

absl::StatusOr<std::pair<VpodId, VpodRecord>> NewVpod(const Model& model, const std::string& name,
                                                      std::set<VlanId>& vlans, Plan& plan) {
  const VpodId id = std::exchange(plan.fabric.next_vpod, plan.fabric.next_vpod.Next());
  const std::optional<VlanId> vlan = ChooseVlan(model, id, vlans);
  if (!vlan) {
    return RefuseVpod(Reason::kNotEnoughFree, name,
                      "VLANs {}-{} are all in use, or held by unreachable devices; delete a vpod, "
                      "or repair those devices",
                      model.settings.first_vlan, model.settings.last_vlan);
  }
  vlans.insert(*vlan);
  return std::pair(id, VpodRecord{.name = name, .vlan = *vlan, .created = model.WallTime()});
}

}  // namespace

absl::StatusOr<Plan> PlanChangeSet(const Model& model, const VpodChangeSet& changes) {
  Plan plan{.fabric = *model.fabric};
  std::set<VlanId> vlans;
  for (const auto& [id, vpod] : model.vpods) vlans.insert(vpod.record->vlan);

  for (const auto& [name, target] : changes) {
    const Vpod* vpod = model.FindVpod(name);
    if (vpod && !vpod->live()) {
      return RefuseVpod(Reason::kNameTaken, name,
                        "is still being deleted; wait, or choose another name");
    }
    if (vpod && target && vpod->record->encryption.has_value() != target->encryption.has_value()) {
      return RefuseVpod(Reason::kInvalidRequest, name,
                        "is {}encrypted, and that cannot change; say so, or delete it first",
                        target->encryption ? "not " : "");
    }
    std::optional<Difference> difference =
        Compare(vpod ? &*vpod->record : nullptr, target ? &*target : nullptr);
    if (!difference) {
      plan.vpods.push_back(*vpod->view);
      continue;
    }
    RETURN_IF_ERROR(CheckJoiners(model, changes, *difference));
    if (model.settings.insecure && target && target->encryption &&
        (!vpod || !difference->added.empty())) {
      return RefuseKeyInPlainText(name);
    }
    AddWindowLosses(model, *difference, plan);
    AddForeignLosses(model, name, difference->added, plan.losses);
    if (vpod) {
      FindInterrupted(model, *vpod, *difference);
      AddInterruption(model, *vpod, *difference, plan);
    }
    ASSIGN_OR_RETURN(auto changed,
                     vpod ? std::pair(vpod->id, *vpod->record) : NewVpod(model, name, vlans, plan));
    auto& [id, record] = changed;
    ChangeMembers(model, record, *difference);
    if (target) {
      record.labels = target->labels;
      record.floor = target->floor;
      record.tenant = target->tenant;
      record.reduce = target->reduce;
      if (!vpod) {
        record.encryption = target->encryption;
        record.tests = target->tests;
      }
    }
    record.revision = TakeRevision(plan);
    const VpodView& view = plan.vpods.emplace_back(PreviewVpod(model, id, record));
    // The links that a test will have are still drained.
    if (!difference->added.empty() && record.tests.empty()) AddPathLosses(model, vpod, view, plan);
    plan.change.vpods[id] = std::move(record);
    plan.events.push_back(EventOf(*difference));
    plan.differences.push_back(*std::move(difference));
  }
  RETURN_IF_ERROR(CheckTenancy(model, changes, plan));
  return plan;
}

// Cycles through the range, so that a VLAN is reused as late as possible.
std::optional<VlanId> ChooseVlan(const Model& model, VpodId vpod, const std::set<VlanId>& taken) {
  const auto on_a_switch = [&](VlanId vlan) {
    return std::ranges::any_of(model.switches, [&](const auto& entry) {
      return entry.second.vlans.contains(vlan) || entry.second.record->foreign_vlans.contains(vlan);
    });
  };
  const uint64_t first = model.settings.first_vlan.value();
  const uint64_t count = model.settings.last_vlan.value() - first + 1;
  for (uint64_t i = 0; i < count; ++i) {
    const VlanId vlan(static_cast<uint16_t>(first + (vpod.value() - 1 + i) % count));
    if (!taken.contains(vlan) && !on_a_switch(vlan)) return vlan;
  }
  return std::nullopt;
}

}  // namespace ualink
