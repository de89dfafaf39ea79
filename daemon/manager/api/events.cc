// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/events.h"

#include <algorithm>
#include <deque>

#include "absl/strings/numbers.h"
#include "common/base/status_macros.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/manager/api/event_filter.h"
#include "daemon/manager/api/pager.h"

namespace ualink {
namespace {

constexpr size_t kMaxResponseBytes = 256 << 10;
// Bounds one step of a watch whose filter matches little.
constexpr size_t kMaxEventsInStep = 20'000;

absl::Status Expired(const Snapshot& snapshot, const std::string& why) {
  return Refuse(Reason::kRevisionExpired,
                fmt::format("{}; list what you follow again, and watch from revision {}", why,
                            snapshot.last_event()));
}

absl::Status TooOld(const Snapshot& snapshot, uint64_t since, EventRevision oldest) {
  return Expired(snapshot, fmt::format("revision {} is too old: the oldest to resume from is {}",
                                       since, oldest));
}

absl::Status CheckInEpoch(const Snapshot& snapshot, uint64_t since) {
  if (since > snapshot.last_event().value()) {
    return Expired(snapshot,
                   fmt::format("revision {} is later than any event of this state", since));
  }
  if (since == 0 || since + 1 >= snapshot.fabric.first_event.value()) return absl::OkStatus();
  return TooOld(snapshot, since, snapshot.fabric.first_event);
}

// The revision after which the last `count` matches follow. Most often the snapshot has them all.
absl::StatusOr<EventRevision> BeforeLast(const Snapshot& snapshot, const Store& store,
                                         const EventFilter& filter, size_t count) {
  EventRange range = filter.range();
  const EventRevision archived(snapshot.events.begin()->first.value() - 1);
  std::deque<EventRevision> matches;
  for (const EventRevision after : {std::max(range.after, archived), range.after}) {
    range.after = after;
    matches.clear();
    RETURN_IF_ERROR(ForEachEvent(store, snapshot.events, range, [&](const Event& event) {
      if (filter.Matches(event)) matches.push_back(event.revision);
      if (matches.size() > count) matches.pop_front();
      return true;
    }));
    if (matches.size() == count) break;
  }
  return matches.empty() ? snapshot.last_event() : EventRevision(matches.front().value() - 1);
}

}  // namespace

absl::StatusOr<api::WatchResponse> ReadEvents(const Snapshot& snapshot, const Store& store,
                                              api::WatchRequest& cursor,
                                              const std::string& tenant) {
  api::WatchResponse out;
  out.set_epoch(EpochOf(snapshot.fabric));
  if (!cursor.epoch().empty() && cursor.epoch() != out.epoch()) {
    return Expired(snapshot, fmt::format("revision {} is too old: the manager's state has been "
                                         "replaced since",
                                         cursor.since()));
  }
  const uint64_t since = cursor.has_since() ? cursor.since() : snapshot.last_event().value();
  RETURN_IF_ERROR(CheckInEpoch(snapshot, since));
  const EventRevision oldest =
      std::max(snapshot.events.begin()->first, snapshot.fabric.first_event);
  EventRevision sent(since == 0 ? oldest.value() - 1 : since);
  size_t bytes = 0;
  size_t events = 0;
  bool has_gap = false;
  RETURN_IF_ERROR(ForEachEvent(store, snapshot.events, {.after = sent}, [&](const Event& event) {
    has_gap = event.revision != sent.Next();
    if (has_gap) return false;
    sent = event.revision;
    if (MaySee(tenant, event) &&
        (cursor.vpod().empty() || std::ranges::count(event.vpods, cursor.vpod()) > 0)) {
      bytes += (*out.add_events() = DescribeEventFor(tenant, event)).ByteSizeLong();
    }
    return bytes < kMaxResponseBytes && ++events < kMaxEventsInStep;
  }));
  if (has_gap) return TooOld(snapshot, since, oldest);
  out.set_revision(sent.value());
  // While the store fails no event is published, and a watcher must not take that for a quiet rack.
  if (!snapshot.storage_error.empty() && cursor.has_since() && out.revision() == cursor.since()) {
    return Refuse(Reason::kStorageFailed,
                  "no new event can be stored or sent: " +
                      (tenant.empty() ? snapshot.storage_error : "ask the operator"));
  }
  cursor.set_since(out.revision());
  cursor.set_epoch(out.epoch());
  return out;
}

absl::StatusOr<api::ListEventsResponse> ListEvents(const Snapshot& snapshot, const Store& store,
                                                   const api::ListEventsRequest& request,
                                                   const std::string& tenant) {
  RETURN_IF_ERROR(CheckInEpoch(snapshot, request.since()));
  ASSIGN_OR_RETURN(const EventFilter filter, EventFilter::For(snapshot, request, tenant));
  EventRange range = filter.range();
  const std::string& token = request.page_token();
  if (uint64_t given = 0; absl::SimpleAtoi(token.substr(token.find(':') + 1), &given)) {
    range.after = std::max(range.after, EventRevision(given));
  } else if (request.last() > 0) {
    ASSIGN_OR_RETURN(range.after, BeforeLast(snapshot, store, filter, request.last()));
  }
  Pager pager("events", request, &api::ListEventsResponse::mutable_events);
  RETURN_IF_ERROR(ForEachEvent(store, snapshot.events, range, [&](const Event& event) {
    if (!filter.Matches(event)) return true;
    pager.Add(fmt::format("{:020}", event.revision), DescribeEventFor(tenant, event));
    return !pager.Skips("~");  // After every key: whether the page has ended.
  }));
  ASSIGN_OR_RETURN(api::ListEventsResponse response, pager.Finish());
  if (response.events().empty() && token.empty()) RETURN_IF_ERROR(filter.unknown_part());
  return response;
}

}  // namespace ualink
