// SPDX-License-Identifier: Apache-2.0
#pragma once

// Writes the events that have left the model's log as segments, and reads all events back in order.

#include <atomic>
#include <span>

#include "absl/functional/function_ref.h"
#include "daemon/fabric/model/event.h"
#include "daemon/fabric/model/view_map.h"
#include "daemon/manager/store/segments.h"

namespace ualink {

class ArchiveWriter {
 public:
  // etcd keeps old values until it is compacted, so there each series is `rationed`: in a day it
  // may write a quarter of its size, and leaves out what goes beyond.
  explicit ArchiveWriter(bool rationed) : rationed_(rationed) {}

  void Add(std::span<const ArchivedEvent> events, Time now, Store::Batch& batch);

  // So far, before compression. Any thread may ask.
  size_t bytes_added() const { return bytes_added_; }

 private:
  bool Affords(size_t series, size_t bytes);

  const bool rationed_;
  Time day_began_;
  std::array<size_t, kEventSeries.size()> asked_today_{};
  std::atomic<size_t> bytes_added_ = 0;
};

// Which events to read. `only` and `texts` only spare work: other events may come too.
struct EventRange {
  EventRevision after;
  Time start = Time::min();
  Time end = kNever;
  std::optional<EventClass> only;  // As ClassOf() gives it.
  std::vector<std::string> texts;  // Each wanted event has all of these, in any of its strings.
};

// Calls `visit` with the archive's events and then with those of `latest`, until it gives false.
// The store must be no older than `latest`.
absl::Status ForEachEvent(const Store& store, const ViewMap<EventRevision, Event>& latest,
                          const EventRange& range, absl::FunctionRef<bool(const Event&)> visit);

}  // namespace ualink
