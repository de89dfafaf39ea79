// SPDX-License-Identifier: Apache-2.0
#pragma once

// Which events a caller asks for, and which it may see.

#include "daemon/manager/api/messages.h"
#include "daemon/manager/store/event_archive.h"

namespace ualink {

// A tenant sees the events that concern nothing but a vPod of its own. An operator has no `tenant`.
bool MaySee(const std::string& tenant, const Event& event);
// A tenant is not told who asked for a change, which may have been an operator.
api::Event DescribeEventFor(const std::string& tenant, const Event& event);

// Refuses one that is no valid Timestamp.
absl::StatusOr<Time> TimeOf(std::string_view field, const google::protobuf::Timestamp& time);

class EventFilter {
 public:
  // The snapshot and the request must outlive it.
  static absl::StatusOr<EventFilter> For(const Snapshot& snapshot,
                                         const api::ListEventsRequest& request,
                                         const std::string& tenant);

  // It holds every event that matches.
  const EventRange& range() const { return range_; }
  // For an event of the range.
  bool Matches(const Event& event) const;
  // A part that is not in the rack may be in old events. If none matches, this is the answer.
  const absl::Status& unknown_part() const { return unknown_part_; }

 private:
  struct Part {
    PartName name;
    std::optional<PartId> id;
  };

  EventFilter(const Snapshot& snapshot, const api::ListEventsRequest& request, std::string tenant)
      : snapshot_(snapshot), request_(request), tenant_(std::move(tenant)) {}

  absl::Status AddPart(PartName name);
  void NarrowRange();
  bool ConcernsVpod(const Event& event) const;
  bool Concerns(const Event& event, const Part& part) const;
  bool ConcernsLink(const Event& event, const LinkPlace& link) const;
  bool NamesSwitch(const Event& event, SwitchPosition position) const;
  std::optional<LinkPlace> PlaceOf(const std::string& link) const;

  const Snapshot& snapshot_;
  const api::ListEventsRequest& request_;
  std::string tenant_;
  std::vector<Part> parts_;
  EventRange range_;
  absl::Status unknown_part_;
};

}  // namespace ualink
