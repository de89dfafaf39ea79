// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/time_span.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "cli/ualctl/arguments.h"

namespace ualink::ctl {
namespace {

// Abseil knows no unit above the hour.
std::optional<absl::Duration> ParseAge(const std::string& text) {
  if (text.find('-') != std::string::npos) return std::nullopt;
  const size_t unit = text.find_first_of("dw");
  absl::Duration age;
  const std::string rest = text.substr(unit + 1);
  if (!rest.empty() && !absl::ParseDuration(rest, &age)) return std::nullopt;
  if (unit != std::string::npos) {
    double count = 0;
    if (!absl::SimpleAtod(text.substr(0, unit), &count)) return std::nullopt;
    age += count * absl::Hours(text[unit] == 'd' ? 24 : 7 * 24);
  }
  return age;
}

std::optional<absl::Time> ParseDate(std::string text, absl::TimeZone zone) {
  std::ranges::replace(text, ' ', 'T');
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, zone, &time, nullptr)) return time;
  }
  return std::nullopt;
}

// `after`: see ParseSpan().
std::optional<absl::Time> ParseMoment(const std::string& text, absl::Time now, absl::TimeZone zone,
                                      std::optional<absl::Time> after) {
  const absl::CivilDay today = absl::ToCivilDay(now, zone);
  if (text == "now") return now;
  if (text == "today") return absl::FromCivil(today, zone);
  if (text == "yesterday") return absl::FromCivil(today - 1, zone);
  if (const std::optional<absl::Duration> age = ParseAge(text)) return now - *age;
  if (const std::optional<absl::Time> date = ParseDate(text, zone)) return date;

  const auto on = [&](absl::CivilDay day) {
    return ParseDate(absl::FormatCivilTime(day) + "T" + text, zone);
  };
  const absl::CivilDay day = after ? absl::ToCivilDay(*after, zone) : today;
  const std::optional<absl::Time> time = on(day);
  if (!time) return std::nullopt;
  if (after) return *time > *after ? time : on(day + 1);
  return *time <= now ? time : on(day - 1);
}

absl::StatusOr<std::optional<absl::Time>> ParseEnd(const char* what, const std::string& text,
                                                   absl::Time now, absl::TimeZone zone,
                                                   std::optional<absl::Time> after) {
  if (text.empty()) return std::optional<absl::Time>();
  const std::optional<absl::Time> time =
      IsNumber(text) ? std::nullopt : ParseMoment(text, now, zone, after);
  const absl::civil_year_t year = time ? absl::ToCivilYear(*time, absl::UTCTimeZone()).year() : 0;
  if (year >= 1 && year <= 9999) return time;
  return BadArgument(what, text,
                     "give an age such as 90m or 7d, or a time such as 03:00 or 2030-01-31T03:00");
}

}  // namespace

bool IsNumber(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

absl::StatusOr<TimeSpan> ParseSpan(const std::string& since, const std::string& until,
                                   absl::Time now, absl::TimeZone zone) {
  TimeSpan span;
  ASSIGN_OR_RETURN(span.start, ParseEnd("--since", since, now, zone, std::nullopt));
  ASSIGN_OR_RETURN(span.end, ParseEnd("--until", until, now, zone, span.start));
  if (span.start && span.end && *span.end < *span.start) {
    return BadArgument("--until", until, "it is before --since; exchange them");
  }
  return span;
}

google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  return google::protobuf::util::TimeUtil::MillisecondsToTimestamp(absl::ToUnixMillis(time));
}

}  // namespace ualink::ctl
