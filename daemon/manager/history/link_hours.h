// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "daemon/manager/store/segments.h"
#include "daemon/manager/telemetry/link_window.h"

namespace ualink::history {

using Hour = std::chrono::sys_time<std::chrono::hours>;
using StoredHour = store::v1::LinkHour;
using StoredLink = StoredHour::Link;

inline PartId IdOf(const StoredLink& link) {
  return PartId::Link(AcceleratorId(static_cast<uint16_t>(link.accelerator())), link.port());
}

// Adds up the counts, and keeps the worse of two readings.
void Merge(const StoredLink& more, StoredLink& link);

// How bad one hour was for a link. It grows with the logarithm of each count, so that a burst does
// not outweigh a week of trouble.
double Badness(const StoredLink& link);

// Each link's errors, flaps and findings, by the hour. The store has one segment for each hour in
// which any link had trouble; what is not saved yet is here. Any thread may call any method.
class LinkHours {
 public:
  // Past this, an hour keeps only its worst.
  static constexpr size_t kMaxLinksInHour = 1024;
  // Serial numbers and readings take several times the room of the counts, so only so many keep
  // them.
  static constexpr size_t kMaxSignalsInHour = 128;

  using Write = absl::FunctionRef<absl::Status(const Store::Batch&)>;

  explicit LinkHours(const Store& store) : store_(store) {}

  // Adds the errors, and the flaps and findings that are new in the snapshot. They count for the
  // hour `now`, unless an earlier one is unsaved.
  void Add(Hour now, const Snapshot& snapshot, const std::map<PartId, LinkErrors>& errors);
  std::optional<Hour> unsaved_hour() const;
  // Gives how many bytes it wrote.
  absl::StatusOr<size_t> Save(Write write);

  // In order, and only those with any trouble.
  absl::Status ForEach(Hour first, Hour last,
                       absl::FunctionRef<void(Hour, const StoredHour&)> visit) const;

 private:
  struct CountedFlaps {
    // Weak, or a large rack's old views would stay in memory beside its new ones.
    std::weak_ptr<const AcceleratorView> view;
    std::vector<uint32_t> by_port;
  };

  // These need the mutex.
  void AddFlaps(const Snapshot& snapshot);
  void AddFindings(const Snapshot& snapshot);
  absl::StatusOr<StoredHour> WithUnsaved() const;

  const Store& store_;
  mutable std::mutex mutex_;
  Hour hour_;
  std::map<PartId, StoredLink> unsaved_;
  // What has been counted: each accelerator's flaps, and the findings of `hour_`.
  std::map<AcceleratorId, CountedFlaps> counted_flaps_;
  std::map<std::string, std::vector<PartId>> counted_findings_;
};

}  // namespace ualink::history
