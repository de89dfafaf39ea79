// SPDX-License-Identifier: Apache-2.0
#pragma once

// The values of --since and --until.

#include <google/protobuf/timestamp.pb.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "common/base/status_macros.h"

namespace ualink::ctl {

struct TimeSpan {
  std::optional<absl::Time> start;
  std::optional<absl::Time> end;
};

bool IsNumber(const std::string& text);

// Either may be empty. Each is an age, such as "90m" or "7d"; a date, with or without a time and a
// zone; or a time of day. That is the last one that has passed, or for `until` the first after
// `since`.
absl::StatusOr<TimeSpan> ParseSpan(const std::string& since, const std::string& until,
                                   absl::Time now, absl::TimeZone zone);

google::protobuf::Timestamp ToTimestamp(absl::Time time);

// Sets the request's end_time, and its start_time if it has one.
template <typename Request>
absl::Status SetSpan(const std::string& since, const std::string& until, Request& request) {
  ASSIGN_OR_RETURN(const TimeSpan span,
                   ParseSpan(since, until, absl::Now(), absl::LocalTimeZone()));
  if constexpr (requires { request.start_time(); }) {
    if (span.start) *request.mutable_start_time() = ToTimestamp(*span.start);
  }
  if (span.end) *request.mutable_end_time() = ToTimestamp(*span.end);
  return absl::OkStatus();
}

}  // namespace ualink::ctl
