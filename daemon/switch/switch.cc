// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/switch.h"

#include <algorithm>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"

namespace ualink::switchd {
namespace {

SavedState WithVlans(SavedState state, const TableDelta& delta) {
  for (const auto& [vlan, name] : delta.vlans) {
    if (name) {
      state.vlan_names[vlan] = *name;
    } else {
      state.vlan_names.erase(vlan);
    }
  }
  for (const auto& [vlan, slots] : delta.reduce_slots) state.reduce_slots[vlan] = slots;
  std::erase_if(state.reduce_slots, [](const auto& entry) { return entry.second == 0; });
  return state;
}

// Continues after a failure, to revoke as much of the newly granted access as it can.
absl::Status Undo(Bridge& bridge, std::span<const Step> done) {
  absl::Status first_failure;
  for (auto step = done.rbegin(); step != done.rend(); ++step) {
    if (!step->undo) continue;
    const absl::Status status = bridge.Apply(step->port, *step->undo);
    if (status.ok()) continue;
    first_failure.Update(absl::InternalError(
        fmt::format("cannot {}: {}", Describe(step->port, *step->undo), status)));
  }
  return first_failure;
}

}  // namespace

Switch::Switch(const Identity& identity, Bridge& bridge, StateFile state_file,
               GrantListener on_grants)
    : bridge_(bridge),
      state_file_(std::move(state_file)),
      model_(identity, bridge.observe_only()),
      on_grants_(std::move(on_grants)) {}

absl::Status Switch::Refresh() {
  const std::lock_guard lock(mutex_);
  return RefreshLocked();
}

void Switch::SetLldp(const LldpState& lldp) {
  const std::lock_guard lock(mutex_);
  Publish(model_.Update(lldp));
}

absl::Status Switch::Set(std::optional<ElectionId> election_id,
                         std::span<const Operation> operations) {
  if (bridge_.observe_only()) {
    return absl::FailedPreconditionError(
        "this ualswitchd only observes, and takes no Set; to let it write, start it without "
        "--observe-only and observe_only");
  }
  const std::lock_guard lock(mutex_);
  if (election_id) RETURN_IF_ERROR(Arbitrate(*election_id));
  RETURN_IF_ERROR(RefreshLocked());
  absl::Status status = Commit(operations);
  if (status.ok() && !operations.empty()) ++writes_;
  // Subscribers hear what the kernel did, not what we asked for. If it cannot be read now, the
  // bridge asks for another try.
  RefreshLocked().IgnoreError();
  return status;
}

absl::StatusOr<Snapshot> Switch::Read(std::span<const oc::Location> leaves, ChangeFeed* feed) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(RefreshLocked());
  const auto is_counter = [](const oc::Location& at) { return IsCounter(at.node->leaf->field); };
  if (std::ranges::any_of(leaves, is_counter)) {
    ASSIGN_OR_RETURN(const auto counters, bridge_.ReadCounters());
    model_.Update(counters);
  }

  Snapshot snapshot{.timestamp = Now()};
  size_t count = 0;
  for (const auto& [node, pattern] : leaves) {
    std::vector<oc::LeafValue>& values = snapshot.values.emplace_back();
    const auto selected = model_.tree().Select(node->leaf->field, pattern);
    values.reserve(selected.size());
    for (const auto* entry : selected) {
      values.push_back({{node, entry->first}, entry->second});
    }
    count += values.size();
    if (count > kMaxLeavesPerRead) {
      return absl::ResourceExhaustedError(
          fmt::format("a request may read at most {} leaves; split it", kMaxLeavesPerRead));
    }
  }
  if (feed != nullptr) {
    ASSIGN_OR_RETURN(snapshot.earlier_changes, feed->Take());
  }
  return snapshot;
}

std::shared_ptr<ChangeFeed> Switch::Watch() {
  const std::lock_guard lock(mutex_);
  std::erase_if(feeds_, [](const std::weak_ptr<ChangeFeed>& feed) { return feed.expired(); });
  auto feed = std::make_shared<ChangeFeed>();
  feeds_.push_back(feed);
  return feed;
}

void Switch::CloseFeeds(const absl::Status& reason) {
  const std::lock_guard lock(mutex_);
  for (const std::weak_ptr<ChangeFeed>& weak : feeds_) {
    if (const std::shared_ptr<ChangeFeed> feed = weak.lock()) feed->Close(reason);
  }
}

void Switch::AnnounceGrants() {
  if (!on_grants_ || bridge_.observe_only()) return;
  const SavedState& saved = state_file_.state();
  Grants grants;
  for (const auto& [vlan, slots] : saved.reduce_slots) {
    const auto name = saved.vlan_names.find(vlan);
    if (name != saved.vlan_names.end()) grants[vlan] = {name->second, slots};
  }
  if (std::exchange(grants_, grants) != grants) on_grants_(grants);
}

absl::Status Switch::RefreshLocked() {
  AnnounceGrants();
  const absl::StatusOr<BridgeChanges> changes = bridge_.TakeChanges();
  if (!changes.ok()) return absl::UnavailableError(changes.status().message());
  Publish(model_.Update(*changes, state_file_.state()));
  return absl::OkStatus();
}

void Switch::Publish(ChangeBatch batch) {
  if (batch.items.empty()) return;
  const auto shared = std::make_shared<const ChangeBatch>(std::move(batch));
  for (const std::weak_ptr<ChangeFeed>& weak : feeds_) {
    if (const std::shared_ptr<ChangeFeed> feed = weak.lock()) feed->Push(shared);
  }
}

absl::Status Switch::Arbitrate(ElectionId election_id) {
  const ElectionId highest = state_file_.state().election_id;
  if (election_id == highest) return absl::OkStatus();
  if (election_id < highest) {
    return absl::PermissionDeniedError(
        fmt::format("election ID {}:{} is below {}:{}; another manager has taken over",
                    election_id.high, election_id.low, highest.high, highest.low));
  }
  SavedState claimed = state_file_.state();
  claimed.election_id = election_id;
  return state_file_.Save(std::move(claimed));
}

absl::Status Switch::Commit(std::span<const Operation> operations) {
  const SavedState before = state_file_.state();
  ASSIGN_OR_RETURN(const Change change, Interpret(model_.tree(), operations));
  ASSIGN_OR_RETURN(const std::vector<Step> steps, Plan(model_.tables(), before.vlan_names, change));
  // Save first, so that a failure to write the file leaves the bridge untouched.
  RETURN_IF_ERROR(state_file_.Save(WithVlans(before, change.tables)));

  absl::Status status = Execute(steps);
  if (status.ok()) {
    if (!steps.empty()) {
      LogEntry(Severity::kInfo, messages::kSwitchConfigured,
               fmt::format("a Set made {} writes to the bridge", steps.size()));
    }
    return status;
  }
  if (const absl::Status restored = state_file_.Save(before); !restored.ok()) {
    status = absl::InternalError(fmt::format("{}, except VLAN names: {}", status, restored));
  }
  LogEntry(Severity::kError, messages::kSwitchWriteFailed, fmt::format("a Set failed: {}", status));
  return status;
}

absl::Status Switch::Execute(std::span<const Step> steps) {
  for (size_t done = 0; done < steps.size(); ++done) {
    const Step& step = steps[done];
    const absl::Status status = bridge_.Apply(step.port, step.action);
    if (status.ok()) continue;

    const std::string cause =
        fmt::format("cannot {}: {}", Describe(step.port, step.action), status);
    const absl::Status undone = Undo(bridge_, steps.first(done));
    if (undone.ok()) return absl::AbortedError(cause + "; the Set was undone");
    return absl::InternalError(
        fmt::format("{}; undoing the Set failed too ({}); read the switch again", cause, undone));
  }
  return absl::OkStatus();
}

}  // namespace ualink::switchd
