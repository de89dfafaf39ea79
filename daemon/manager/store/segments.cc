// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/segments.h"

#include <zlib.h>

#include <algorithm>
#include <deque>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink {
namespace {

// What a segment counts as at least, which bounds their number.
constexpr size_t kLeastSegmentBytes = 1 << 10;
// Fits one transaction of etcd.
constexpr size_t kMaxSegmentBytes = 1'000'000;
constexpr size_t kMaxBodyBytes = 4 << 20;

constexpr std::array kAllSeries = {kEventSeries[0], kEventSeries[1], kLinkSeries, kEventSeries[3],
                                   kEventSeries[2]};

absl::Status AddExpired(const Store& store, const Series& series, Time now, Store::Batch& batch) {
  struct Kept {
    std::string key;
    size_t bytes;
    size_t jobs;
    Time latest;
  };
  std::deque<Kept> kept;
  size_t bytes = 0;
  size_t jobs = 0;
  for (SegmentReader reader(store, series);;) {
    ASSIGN_OR_RETURN(const bool more, reader.Next());
    if (!more) break;
    const Segment& segment = reader.segment();
    kept.push_back({reader.key(), std::max<size_t>(segment.body_bytes(), kLeastSegmentBytes),
                    segment.jobs(), Time(Duration(std::max<int64_t>(segment.latest_ms(), 0)))});
    bytes += kept.back().bytes;
    jobs += kept.back().jobs;
  }
  for (const Kept& oldest : kept) {
    jobs -= oldest.jobs;
    const bool too_old = now - oldest.latest > series.max_age;
    if (!too_old && bytes <= series.max_bytes && jobs < series.max_jobs) break;
    bytes -= oldest.bytes;
    batch[oldest.key] = std::nullopt;
  }
  return absl::OkStatus();
}

}  // namespace

std::string Series::Key(uint64_t number) const { return fmt::format("{}{:020}", prefix, number); }

bool IsSegment(std::string_view key, std::string_view value) {
  return value.size() <= kMaxSegmentBytes &&
         std::ranges::any_of(kAllSeries, [&](const Series& one) {
           return key.starts_with(one.prefix) && key.size() == one.Key(0).size() &&
                  key.find_first_not_of("0123456789", one.prefix.size()) == key.npos;
         });
}

Segment Compress(const std::string& body, Time earliest, Time latest) {
  Segment segment;
  segment.set_earliest_ms(earliest.time_since_epoch().count());
  segment.set_latest_ms(latest.time_since_epoch().count());
  segment.set_body_bytes(static_cast<uint32_t>(body.size()));
  uLongf size = compressBound(body.size());
  std::string& out = *segment.mutable_body();
  out.resize(size);
  compress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(body.data()),
           body.size());
  out.resize(size);
  return segment;
}

std::optional<std::string> Decompress(const Segment& segment) {
  std::string body(std::min<size_t>(segment.body_bytes(), kMaxBodyBytes), '\0');
  uLongf size = body.size();
  const int result =
      uncompress(reinterpret_cast<Bytef*>(body.data()), &size,
                 reinterpret_cast<const Bytef*>(segment.body().data()), segment.body().size());
  if (result == Z_OK && size == body.size()) return body;
  LogWarning("a segment of the history is damaged ({}), and is left out", zError(result));
  return std::nullopt;
}

SegmentReader::SegmentReader(const Store& store, const Series& series, uint64_t first_number)
    : store_(store), end_(std::string(series.prefix) + '~'), from_(series.Key(first_number)) {}

absl::StatusOr<bool> SegmentReader::Next() {
  for (;;) {
    if (unread_.empty()) {
      ASSIGN_OR_RETURN(unread_, store_.ReadHistory(from_, end_));
      if (unread_.empty()) return false;
      from_ = unread_.rbegin()->first + ' ';
    }
    auto record = unread_.extract(unread_.begin());
    key_ = std::move(record.key());
    if (segment_.ParseFromString(record.mapped())) return true;
    LogWarning("record {} of the history is damaged, and is left out", Quoted(key_));
  }
}

absl::StatusOr<Store::Batch> ExpiredSegments(const Store& store, Time now) {
  Store::Batch batch;
  for (const Series& series : kAllSeries) RETURN_IF_ERROR(AddExpired(store, series, now, batch));
  return batch;
}

absl::StatusOr<Store::Contents> CopySegments(const Store& store, EventRevision end,
                                             size_t max_bytes) {
  Store::Contents all;
  size_t bytes = 0;
  for (const Series& series : kAllSeries) {
    Store::Contents newest;
    for (SegmentReader reader(store, series);;) {
      ASSIGN_OR_RETURN(const bool more, reader.Next());
      if (!more || reader.segment().first_revision() >= end.value()) break;
      bytes += (newest[reader.key()] = reader.segment().SerializeAsString()).size();
      while (bytes > max_bytes) bytes -= newest.extract(newest.begin()).mapped().size();
    }
    all.merge(newest);
  }
  return all;
}

}  // namespace ualink
