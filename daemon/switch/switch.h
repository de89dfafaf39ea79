// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "daemon/switch/change.h"
#include "daemon/switch/model.h"
#include "daemon/switch/plan.h"

namespace ualink::switchd {

inline constexpr size_t kMaxLeavesPerRead = 500'000;

struct Snapshot {
  int64_t timestamp = 0;
  // For each leaf asked for, its values.
  std::vector<std::vector<oc::Reading>> values;
  // What the feed held: all older than the values, as all that it gets next is newer.
  Batches earlier_changes;
};

// One switch, free of any wire format. Thread-safe: one lock orders reads, writes and events, and
// is never held while waiting for a client.
class Switch {
 public:
  // Writes nothing to `bridge`, which must outlive it. Call Refresh() next.
  Switch(const Identity& identity, Bridge& bridge, StateFile state_file);

  // Takes in what has changed in the bridge.
  absl::Status Refresh();
  void SetLldp(const LldpState& lldp);

  // All or nothing; only INTERNAL means that a part may remain. A caller with no election ID takes
  // no part in arbitration.
  absl::Status Set(std::optional<ElectionId> election_id, std::span<const Operation> operations);

  // How many Sets with at least one operation have succeeded.
  uint64_t writes() const { return writes_; }

  absl::StatusOr<Snapshot> Read(std::span<const oc::Location> leaves, Feed* feed = nullptr);

  // The feed gets every change for as long as the caller keeps it.
  std::shared_ptr<Feed> Watch();
  void CloseFeeds(const absl::Status& reason);

 private:
  absl::Status RefreshLocked();
  void Publish(Batch batch);
  absl::Status Arbitrate(ElectionId election_id);
  absl::Status Commit(std::span<const Operation> operations);
  absl::Status Execute(std::span<const Step> steps);

  std::mutex mutex_;
  Bridge& bridge_;
  StateFile state_file_;
  Model model_;
  std::vector<std::weak_ptr<Feed>> feeds_;
  std::atomic<uint64_t> writes_ = 0;
};

}  // namespace ualink::switchd
