// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/events.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/manager/api/pager.h"

namespace ualink {
namespace {

constexpr size_t kMaxResponseBytes = 256 << 10;

absl::Status Expired(const Snapshot& snapshot, const std::string& why) {
  return Refuse(Reason::kRevisionExpired,
                fmt::format("{}; list what you follow again, and watch from revision {}", why,
                            snapshot.last_event()));
}

absl::Status CheckRevisionKept(const Snapshot& snapshot, uint64_t since) {
  const uint64_t oldest =
      std::max(snapshot.events.begin()->first, snapshot.fabric.first_event).value();
  if (since > snapshot.last_event().value()) {
    return Expired(snapshot,
                   fmt::format("revision {} is later than any event of this state", since));
  }
  if (since == 0 || since + 1 >= oldest) return absl::OkStatus();
  return Expired(snapshot, fmt::format("revision {} is too old: the oldest to resume from is {}",
                                       since, oldest));
}

bool Concerns(const Event& event, const std::string& vpod) {
  return vpod.empty() || std::ranges::count(event.vpods, vpod) > 0;
}

}  // namespace

absl::StatusOr<api::WatchResponse> ReadEvents(const Snapshot& snapshot, api::WatchRequest& cursor) {
  api::WatchResponse out;
  out.set_epoch(EpochOf(snapshot.fabric));
  if (!cursor.epoch().empty() && cursor.epoch() != out.epoch()) {
    return Expired(snapshot, fmt::format("revision {} is too old: the manager's state has been "
                                         "replaced since",
                                         cursor.since()));
  }
  out.set_revision(cursor.has_since() ? cursor.since() : snapshot.last_event().value());
  RETURN_IF_ERROR(CheckRevisionKept(snapshot, out.revision()));
  size_t bytes = 0;
  for (auto entry = snapshot.events.lower_bound(
           std::max(EventRevision(out.revision() + 1), snapshot.fabric.first_event));
       entry != snapshot.events.end() && bytes < kMaxResponseBytes; ++entry) {
    out.set_revision(entry->first.value());
    if (!Concerns(*entry->second, cursor.vpod())) continue;
    bytes += (*out.add_events() = DescribeEvent(*entry->second)).ByteSizeLong();
  }
  // While the store fails no event is published, and a watcher must not take that for a quiet rack.
  if (!snapshot.storage_error.empty() && cursor.has_since() && out.revision() == cursor.since()) {
    return Refuse(Reason::kStorageFailed,
                  "no new event can be stored or sent: " + snapshot.storage_error);
  }
  cursor.set_since(out.revision());
  cursor.set_epoch(out.epoch());
  return out;
}

absl::StatusOr<api::ListEventsResponse> Query(const Snapshot& snapshot,
                                              const api::ListEventsRequest& request) {
  RETURN_IF_ERROR(CheckRevisionKept(snapshot, request.since()));
  Pager pager("events", request, &api::ListEventsResponse::mutable_events);
  for (auto entry = snapshot.events.lower_bound(EventRevision(request.since() + 1));
       entry != snapshot.events.end(); ++entry) {
    const std::string key = fmt::format("{:020}", entry->first);
    if (pager.Skips(key) || !Concerns(*entry->second, request.vpod())) continue;
    api::Event item = DescribeEvent(*entry->second);
    if (Matches(request.kind(), item.kind()) && Matches(request.severity(), item.severity())) {
      pager.Add(key, std::move(item));
    }
  }
  return pager.Finish();
}

}  // namespace ualink
