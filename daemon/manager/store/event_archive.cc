// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/event_archive.h"

#include <algorithm>
#include <cstring>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "daemon/manager/store/records.h"

namespace ualink {
namespace {

// A segment ends with the event that takes it past this.
constexpr size_t kFullSegmentBytes = 128 << 10;
constexpr EventRevision kNoMoreEvents{std::numeric_limits<uint64_t>::max()};

// Takes the events of one segment from the front of `events`. Gives its number too.
std::pair<uint64_t, Segment> TakeSegment(std::span<const Event*>& events) {
  store::v1::Events body;
  const Event* first = events.front();
  EventRevision last;
  Time earliest = kNever;
  Time latest = Time::min();
  uint32_t jobs = 0;
  size_t bytes = 0;
  for (; !events.empty() && bytes < kFullSegmentBytes; events = events.subspan(1)) {
    const Event& event = *events.front();
    bytes += (*body.add_events() = EncodeEvent(event).SerializeAsString()).size();
    last = event.revision;
    earliest = std::min(earliest, event.time);
    latest = std::max(latest, event.time);
    jobs += event.kind == EventKind::kVpodCreated ? 1 : 0;
  }
  Segment segment = Compress(body.SerializeAsString(), earliest, latest);
  segment.set_first_revision(first->revision.value());
  segment.set_jobs(jobs);
  return {last.value(), std::move(segment)};
}

// Steps through the wanted events of one series. It stops before each segment too, so that no
// segment is decompressed before its turn, which a full page may never bring.
class SeriesCursor {
 public:
  SeriesCursor(const Store& store, const Series& series, const EventRange& range)
      : range_(range), reader_(store, series, range.after.value() + 1) {}

  // No later event of the series has an earlier revision.
  EventRevision position() const { return position_; }
  // Null at the start, and before a segment.
  const Event* event() const { return before_segment_ || next_ == 0 ? nullptr : &event_; }

  absl::Status Advance() {
    if (std::exchange(before_segment_, false)) OpenSegment();
    while (next_ < body_.events_size()) {
      const std::string& bytes = body_.events(next_++);
      if (!HasTexts(bytes) || !stored_.ParseFromString(bytes)) continue;
      DecodeEvent(stored_, event_);
      position_ = event_.revision;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(before_segment_, reader_.Next());
    position_ = before_segment_ ? EventRevision(reader_.segment().first_revision()) : kNoMoreEvents;
    return absl::OkStatus();
  }

 private:
  bool HasTexts(std::string_view bytes) const {
    return std::ranges::all_of(range_.texts, [&](const std::string& text) {
      return memmem(bytes.data(), bytes.size(), text.data(), text.size()) != nullptr;
    });
  }

  void OpenSegment() {
    body_.Clear();
    next_ = 0;
    const Segment& segment = reader_.segment();
    if (Time(Duration(segment.latest_ms())) < range_.start ||
        Time(Duration(segment.earliest_ms())) >= range_.end) {
      return;
    }
    const std::optional<std::string> bytes = Decompress(segment);
    if (bytes && HasTexts(*bytes) && !body_.ParseFromString(*bytes)) body_.Clear();
  }

  const EventRange& range_;
  SegmentReader reader_;
  bool before_segment_ = false;
  EventRevision position_;
  store::v1::Events body_;
  int next_ = 0;
  // Reused, to spare allocations.
  store::v1::Event stored_;
  Event event_;
};

}  // namespace

void ArchiveWriter::Add(std::span<const ArchivedEvent> events, Time now, Store::Batch& batch) {
  if (now - day_began_ >= std::chrono::days(1)) {
    day_began_ = now;
    asked_today_ = {};
  }
  std::array<std::vector<const Event*>, kEventSeries.size()> by_class;
  for (const auto& [event_class, event] : events) {
    by_class[static_cast<size_t>(event_class)].push_back(event.get());
  }
  for (size_t series = 0; series < by_class.size(); ++series) {
    for (std::span rest(by_class[series]); !rest.empty();) {
      const auto [number, segment] = TakeSegment(rest);
      if (!Affords(series, segment.ByteSizeLong())) continue;
      batch[kEventSeries[series].Key(number)] = segment.SerializeAsString();
      bytes_added_ += segment.body_bytes();
    }
  }
}

bool ArchiveWriter::Affords(size_t series, size_t bytes) {
  const size_t ration = kEventSeries[series].max_bytes / 4;
  const size_t before = std::exchange(asked_today_[series], asked_today_[series] + bytes);
  if (!rationed_ || before + bytes <= ration) return true;
  if (before <= ration) {
    LogWarning(
        "{} has written its {} MiB for a day to etcd; until that day ends, it keeps no more "
        "events once they have left the latest",
        kEventSeries[series].prefix, ration >> 20);
  }
  return false;
}

absl::Status ForEachEvent(const Store& store, const ViewMap<EventRevision, Event>& latest,
                          const EventRange& range, absl::FunctionRef<bool(const Event&)> visit) {
  const auto goes_on = [&](const Event& event) {
    const bool wanted =
        event.revision > range.after && event.time >= range.start && event.time < range.end;
    return !wanted || visit(event);
  };
  const Event& oldest = *latest.begin()->second;
  // Where the store is not needed, the query works without etcd's quorum too.
  if (range.after.Next() < oldest.revision && range.start <= oldest.time) {
    std::vector<SeriesCursor> cursors;
    cursors.reserve(kEventSeries.size());
    for (size_t i = 0; i < kEventSeries.size(); ++i) {
      const EventClass event_class = std::min(static_cast<EventClass>(i), EventClass::kJobs);
      if (range.only.value_or(event_class) == event_class) {
        cursors.emplace_back(store, kEventSeries[i], range);
      }
    }
    for (;;) {
      SeriesCursor& next = *std::ranges::min_element(cursors, {}, &SeriesCursor::position);
      // The store may have archived some of `latest` since.
      if (next.position() >= oldest.revision) break;
      if (next.event() && !goes_on(*next.event())) return absl::OkStatus();
      RETURN_IF_ERROR(next.Advance());
    }
  }
  for (auto entry = latest.lower_bound(range.after); entry != latest.end(); ++entry) {
    if (!goes_on(*entry->second)) break;
  }
  return absl::OkStatus();
}

}  // namespace ualink
