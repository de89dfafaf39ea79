// SPDX-License-Identifier: Apache-2.0
#pragma once

// The history is too large to hold in memory, so it stays in the store as segments: compressed
// values, each of a span of time. A series is the segments under one prefix, in order of age.

#include <array>
#include <limits>

#include "common/domain/ids.h"
#include "common/domain/timing.h"
#include "daemon/manager/store/store.h"
#include "ualink/store/v1/store.pb.h"

namespace ualink {

using Segment = store::v1::Segment;

// The oldest segments of a series go when any of its limits is passed.
struct Series {
  std::string_view prefix;
  size_t max_bytes;  // Before compression, so that it bounds the work of a query too.
  Duration max_age = Duration::max();
  size_t max_jobs = std::numeric_limits<size_t>::max();

  std::string Key(uint64_t number) const;
};

// By EventClass. A segment's number is the revision of its last event.
inline constexpr std::array kEventSeries = {
    Series{"history/faults/", 16 << 20, std::chrono::days(90)},
    Series{"history/health/", 16 << 20, std::chrono::days(90)},
    Series{"history/jobs/", 64 << 20, Duration::max(), 25'000},
    Series{"history/long-jobs/", 8 << 20}};
// A segment's number is that of its hour, from 1970.
inline constexpr Series kLinkSeries{"history/links/", 24 << 20, std::chrono::days(30)};

// Whether a record from a backup may be stored as a segment.
bool IsSegment(std::string_view key, std::string_view value);

Segment Compress(const std::string& body, Time earliest, Time latest);
// Nothing, with a warning in the log, if the segment is damaged.
std::optional<std::string> Decompress(const Segment& segment);

// Reads the segments of a series in order, a few at a time.
class SegmentReader {
 public:
  SegmentReader(const Store& store, const Series& series, uint64_t first_number = 0);

  // False at the end.
  absl::StatusOr<bool> Next();
  const std::string& key() const { return key_; }
  const Segment& segment() const { return segment_; }

 private:
  const Store& store_;
  const std::string end_;
  std::string from_;
  Store::Contents unread_;
  std::string key_;
  Segment segment_;
};

// Erases all that has passed the limits of its series.
absl::StatusOr<Store::Batch> ExpiredSegments(const Store& store, Time now);

// The newest segments of each series, up to `max_bytes` in all. Faults come first. It leaves out
// those whose events begin at `end` or later.
absl::StatusOr<Store::Contents> CopySegments(const Store& store, EventRevision end,
                                             size_t max_bytes);

}  // namespace ualink
