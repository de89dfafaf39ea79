// SPDX-License-Identifier: Apache-2.0
//
// The core of ualswitchd, between the gNMI handlers and the bridge.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "daemon/switch/change.h"
#include "daemon/switch/model.h"
#include "daemon/switch/plan.h"
#include "daemon/switch/reduction/grant.h"

namespace ualink::switchd {

inline constexpr size_t kMaxLeavesPerRead = 500'000;

// The result of a read: values from one moment.
struct Snapshot {
  int64_t timestamp = 0;
  // For each leaf asked for, its values.
  std::vector<std::vector<oc::LeafValue>> values;
  // The changes that were waiting in the feed. They are older than the values, so send them first.
  ChangeBatches earlier_changes;
};

// Runs each Set as a transaction on the bridge, answers reads from the Model, and publishes changes
// to subscribers. It knows no wire format. Thread-safe: one lock orders reads, writes and events,
// and is never held while waiting for a client.
class Switch {
 public:
  using GrantListener = std::function<void(const Grants&)>;

  // Writes nothing to `bridge`, which must outlive it. Call Refresh() next. `on_grants` hears of
  // each change of the reduction engine's grants, before any client does.
  Switch(const Identity& identity, Bridge& bridge, StateFile state_file,
         GrantListener on_grants = {});

  // Applies the bridge's changes to the model, and publishes them.
  absl::Status Refresh();
  void SetLldp(const LldpState& lldp);

  // All or nothing; only INTERNAL means that a part may remain. A caller with no election ID takes
  // no part in arbitration.
  absl::Status Set(std::optional<ElectionId> election_id, std::span<const Operation> operations);

  // How many Sets with at least one operation have succeeded.
  uint64_t writes() const { return writes_; }

  absl::StatusOr<Snapshot> Read(std::span<const oc::Location> leaves, ChangeFeed* feed = nullptr);

  // The feed gets every change for as long as the caller keeps it.
  std::shared_ptr<ChangeFeed> Watch();
  void CloseFeeds(const absl::Status& reason);

 private:
  absl::Status RefreshLocked();
  void AnnounceGrants();
  void Publish(ChangeBatch batch);
  absl::Status Arbitrate(ElectionId election_id);
  absl::Status Commit(std::span<const Operation> operations);
  absl::Status Execute(std::span<const Step> steps);

  std::mutex mutex_;
  Bridge& bridge_;
  StateFile state_file_;
  Model model_;
  GrantListener on_grants_;
  Grants grants_;
  std::vector<std::weak_ptr<ChangeFeed>> feeds_;
  std::atomic<uint64_t> writes_ = 0;
};

}  // namespace ualink::switchd
