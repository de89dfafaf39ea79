// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/recovery/takeover.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/domain/host_list.h"
#include "daemon/fabric/discovery/terms.h"
#include "daemon/fabric/model/difference.h"
#include "daemon/fabric/model/event_log.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/recovery/foreign_vpods.h"
#include "daemon/fabric/recovery/recovered_state.h"

namespace ualink {
namespace {

// A device that is out of reach may hold a vPod ID that nobody else remembers.
constexpr uint32_t kVpodIdMargin = 100'000;

// Tells a scheduler that a vPod may be its own, though it lacks the labels that it was given.
constexpr char kLabelsLost[] = "ualink/labels-lost";

std::map<VpodId, VpodRecord> StoredVpods(const Model& model) {
  std::map<VpodId, VpodRecord> records;
  for (const auto& [id, vpod] : model.vpods) records[id] = *vpod.record;
  return records;
}

// A value above any that a lost state's counter may have reached: no counter runs as fast as a
// millisecond clock.
template <typename Counter>
Counter AdvancePastClock(const Model& model, Counter known) {
  const int64_t clock = std::max<int64_t>(0, model.WallTime().time_since_epoch().count());
  return std::max(known, Counter(clock)).Next();
}

// Whether the backup has events that this state has not. A state that has archived events of its
// own takes none, since their revisions would clash.
bool LacksHistory(const Model& model, const Intent& backup) {
  const ViewMap<EventRevision, Event>& own = model.events.stored;
  if (backup.events.empty() || own.begin()->first != EventRevision(1)) return false;
  const Event& last = backup.events.rbegin()->second;
  return !own.contains(last.revision) || own.at(last.revision)->time != last.time;
}

// Archives the backup's events, and numbers the state's own after them. Gives the last revision.
EventRevision TakeHistory(const Model& model, const Intent& backup, IntentChange& change) {
  change.history = backup.history;
  std::map<std::string, Time> living;
  for (const auto& [id, record] : backup.vpods) {
    if (record.live()) living[record.name] = record.created;
  }
  for (const auto& [revision, event] : backup.events) {
    change.archived.push_back(Archive(std::make_shared<const Event>(event), living));
  }
  const Event& newest = backup.events.rbegin()->second;
  EventRevision last = newest.revision;
  for (const auto& [revision, own] : model.events.stored) {
    change.events.try_emplace(revision);
    // An old copy of the same state shares its first events with the backup.
    if (backup.fabric.id == model.fabric->id && own->time <= newest.time) continue;
    Event event = *own;
    last = event.revision = last.Next();
    change.events[last] = std::move(event);
  }
  return std::max(last, model.events.stored.back().first);
}

// Begins a new epoch, in which no earlier term, etag or event revision is good.
absl::StatusOr<Plan> PlanNewState(const Model& model, Intent successor, std::vector<Loss> losses,
                                  Event event) {
  FabricRecord& fabric = successor.fabric;
  fabric.term = fabric.first_term = std::max(TermAboveAll(model), fabric.term.Next());
  fabric.term_to_beat = {};
  fabric.mac_secret = model.fabric->mac_secret;
  fabric.revision = AdvancePastClock(model, std::max(fabric.revision, model.fabric->revision));
  // Nothing is known of what an unreachable switch was given.
  for (auto& [position, record] : successor.switches) record.first_unseen_vpod.reset();
  for (const auto& [id, record] : successor.vpods) {
    if (record.live()) event.vpods.push_back(record.name);
  }
  std::ranges::sort(event.vpods);
  IntentChange change;
  EventRevision last = model.events.stored.back().first;
  if (LacksHistory(model, successor)) last = TakeHistory(model, successor, change);
  // The gap tells a watcher that has seen everything that it must start again.
  fabric.first_event = event.revision = AdvancePastClock(model, last.Next());
  successor.events.clear();
  successor.history.reset();
  successor.idempotency_records.clear();

  Model trial(model.settings, model.effects, model.now);
  if (const absl::Status sound = Restore(trial, successor); !sound.ok()) {
    return Refuse(Reason::kInvalidBackup, fmt::format("the new state is unsound: {}", sound));
  }
  Plan plan{.events = {std::move(event)},
            .losses = std::move(losses),
            .fabric = fabric,
            .differences = Compare(StoredVpods(model), successor.vpods)};
  plan.change = std::move(change);
  plan.change.revocations = std::exchange(successor.revocations, {});
  plan.successor = std::move(successor);
  return plan;
}

absl::StatusOr<Plan> PlanTakeover(const Model& model, RecoveredState recovered, Event event) {
  FabricRecord& fabric = recovered.intent.fabric;
  std::vector<std::string> unclean;
  for (const auto& [slot, node] : recovered.intent.nodes) {
    if (node.tenant == kUnknownTenant) unclean.push_back(node.name);
  }
  if (!unclean.empty()) {
    event.text += fmt::format("; a tenant may have used {}: see `ualctl node reclaim --help`",
                              FoldNames(unclean));
  }
  fabric.ownership = Ownership::kOwner;
  fabric.next_vpod = VpodId(fabric.next_vpod.value() + kVpodIdMargin);
  fabric.revision = AdvancePastClock(model, fabric.revision);
  for (auto& [id, record] : recovered.intent.vpods)
    record.revision = fabric.revision = fabric.revision.Next();
  ASSIGN_OR_RETURN(Plan plan, PlanNewState(model, std::move(recovered.intent),
                                           std::move(recovered.losses), std::move(event)));
  for (VpodId id : recovered.unknown) plan.successor->vpods.at(id).labels[kLabelsLost] = "true";
  return plan;
}

size_t CountLive(const std::map<VpodId, VpodRecord>& vpods) {
  return std::ranges::count_if(vpods, [](const auto& entry) { return entry.second.live(); });
}

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const RestoreState& request) {
  Intent backup = request.backup;
  if (Describe(backup.fabric) != Describe(*model.fabric)) {
    return Refuse(Reason::kInvalidBackup,
                  fmt::format("the backup is of {}, not of {}; restore it to its own manager",
                              Describe(backup.fabric), Describe(*model.fabric)));
  }
  backup.fabric.ownership = Ownership::kRestored;
  // Somebody may be working on a part that is drained.
  for (const auto& [part, drain] : model.drains) backup.drains[part] = *drain;
  // And no backup shows that a node has been cleaned since a tenant had it.
  for (const auto& [slot, node] : model.nodes) {
    if (node.record->tenant.empty()) continue;
    backup.nodes.try_emplace(slot, NodeRecord{.name = node.record->name}).first->second.tenant =
        node.record->tenant;
  }
  backup.replaced = model.replaced;
  std::vector<Loss> losses;
  // One that no caller has changed has nothing to lose, and a backup is still in its file.
  if (model.fabric->revision != Revision() && model.fabric->ownership != Ownership::kRestored) {
    Intent present = IntentOf(model);
    present.replaced.reset();
    backup.replaced = std::make_shared<const Intent>(std::move(present));
    if (model.gate.matches_rack()) {
      losses.push_back({.kind = LossKind::kState,
                        .detail = "this manager's state is sound, and the backup replaces it"});
    }
  }
  Event event{.kind = EventKind::kStateRestored,
              .text = fmt::format("the state is restored from a backup with {} vpods",
                                  CountLive(backup.vpods))};
  return PlanNewState(model, std::move(backup), std::move(losses), std::move(event));
}

absl::StatusOr<Plan> PlanChange(const Model& model, const AdoptRack&) {
  RecoveredState recovered = RecoverState(model);
  Event event{.kind = EventKind::kStateAdopted,
              .text = fmt::format("the rack is adopted, with {} accelerators and {} vpods",
                                  model.accelerators.size(), CountLive(recovered.intent.vpods))};
  for (const auto& [part, drain] : model.drains) {
    if (recovered.intent.drains.contains(part)) continue;
    event.text +=
        fmt::format("; {} is in use, and no longer drained", Label({part.kind, drain->name}));
  }
  return PlanTakeover(model, std::move(recovered), std::move(event));
}

absl::StatusOr<Plan> PlanChange(const Model& model, const ResetRack&) {
  RecoveredState recovered = RecoverState(model);
  Intent& found = recovered.intent;
  // Those of the state count, and those that only the devices know of.
  std::map<VpodId, VpodRecord> deleted = StoredVpods(model);
  for (auto& [id, record] : found.vpods) {
    if (record.live()) deleted[id] = record;
    record.phase = VpodPhase::kRetired;
  }
  std::vector<Difference> differences = Compare(deleted, {});
  for (const Difference& difference : differences) {
    recovered.losses.push_back(
        {LossKind::kVpod, difference.vpod, difference.removed,
         fmt::format("a reset deletes vpod {}: {}", Quoted(difference.vpod), difference.detail)});
  }
  RemoveForeignVlans(model, recovered);
  // An accelerator leaves one vPod at a time: that which it holds comes first.
  MemberSet leaving;
  for (const auto& [id, record] : found.vpods) {
    for (AcceleratorId leaver : record.leavers) leaving.set(leaver.value());
  }
  for (auto& [id, record] : found.vpods) {
    for (AcceleratorId member : std::exchange(record.members, {})) {
      if (!leaving[member.value()]) record.leavers.insert(member);
    }
  }
  for (const auto& [part, drain] : std::exchange(found.drains, {})) {
    recovered.losses.push_back(
        {.kind = LossKind::kState,
         .detail = "a reset lifts the drain of " + Label({part.kind, drain.name})});
  }
  Event event{
      .kind = EventKind::kStateReset,
      .text = fmt::format("the domain is reset, and {} vpods are deleted", differences.size())};
  for (const Difference& difference : differences) event.vpods.push_back(difference.vpod);
  ASSIGN_OR_RETURN(Plan plan, PlanTakeover(model, std::move(recovered), std::move(event)));
  plan.differences = std::move(differences);
  return plan;
}

std::vector<Difference> CompareWithRack(const Model& model) {
  return Compare(StoredVpods(model), RecoverState(model).intent.vpods);
}

}  // namespace ualink
