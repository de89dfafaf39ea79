// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/time_span.h"

#include <gtest/gtest.h>

namespace ualink::ctl {
namespace {

// At 03:05 on 10 March, two hours east of UTC.
std::string SpanText(const std::string& since, const std::string& until = "") {
  const absl::TimeZone zone = absl::FixedTimeZone(2 * 3600);
  const absl::StatusOr<TimeSpan> span =
      ParseSpan(since, until, absl::FromCivil(absl::CivilMinute(2030, 3, 10, 3, 5), zone), zone);
  if (!span.ok()) return "refused";
  const auto text = [&](std::optional<absl::Time> time) {
    return time ? absl::FormatTime("%m-%d %H:%M", *time, zone) : "";
  };
  return text(span->start) + ".." + text(span->end);
}

TEST(TimeSpan, TakesAgesDatesAndTimesOfDay) {
  EXPECT_EQ(SpanText("1h", "30m"), "03-10 02:05..03-10 02:35");
  EXPECT_EQ(SpanText("1w", "1d12h"), "03-03 03:05..03-08 15:05");
  EXPECT_EQ(SpanText("2030-03-01", "2030-03-02 04:00"), "03-01 00:00..03-02 04:00");
  EXPECT_EQ(SpanText("2030-03-01T00:00:00Z", "now"), "03-01 02:00..03-10 03:05");
  EXPECT_EQ(SpanText("yesterday", "today"), "03-09 00:00..03-10 00:00");
  EXPECT_EQ(SpanText("02:50", "03:10"), "03-10 02:50..03-10 03:10");
  EXPECT_EQ(SpanText("23:00", "01:00:00"), "03-09 23:00..03-10 01:00");
  EXPECT_EQ(SpanText("", "04:00"), "..03-09 04:00");
}

TEST(TimeSpan, RefusesTheRest) {
  for (const char* text :
       {"7", "0", "d", "-1h", "1d-1h", "inf", "nand", "1e30d", "25:00", "2030-13-01", "soon"}) {
    EXPECT_EQ(SpanText(text), "refused") << text;
  }
  EXPECT_EQ(SpanText("1h", "2h"), "refused");
}

}  // namespace
}  // namespace ualink::ctl
