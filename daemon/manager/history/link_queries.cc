// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/link_queries.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/status_macros.h"
#include "daemon/manager/api/event_filter.h"
#include "daemon/manager/api/queries.h"

namespace ualink::history {
namespace {

constexpr Duration kDefaultSpan = std::chrono::days(7);
constexpr uint32_t kDefaultCount = 20;
constexpr uint32_t kMaxCount = 10'000;
constexpr int64_t kMaxSteps = 12;
constexpr double kTopLevel = 5;
// An hour's weight in the score halves so many times from the end of the span to its start.
constexpr double kHalvings = 7;
// One half of the span must be so many times as bad as the other to give a direction.
constexpr double kClearRatio = 1.25;

// Whole hours, in equal steps that are counted back from the last.
struct Span {
  Span(Time start, Time end)
      : first(std::chrono::floor<std::chrono::hours>(start)),
        last(std::chrono::floor<std::chrono::hours>(end - Duration(1))) {}

  int64_t hours() const { return (last - first).count() + 1; }
  // The first hour is mostly a part of one, and gets no step of its own.
  int64_t steps() const {
    return std::clamp<int64_t>(hours() - 1, std::min<int64_t>(hours(), 2), kMaxSteps);
  }
  // From 0 for the middle of an hour at the start, to 1 at the end.
  double Position(Hour hour) const {
    return (static_cast<double>((hour - first).count()) + 0.5) / static_cast<double>(hours());
  }

  Hour first;
  Hour last;
};

// One link's hours, summed up.
struct Tally {
  void Add(const StoredLink& link, Hour hour, const Span& span) {
    Merge(link, sum);
    last = hour;
    const double badness = Badness(link);
    const double position = span.Position(hour);
    score += badness * std::exp2((position - 1) * kHalvings);
    steps[static_cast<size_t>(position * static_cast<double>(span.steps()))] +=
        static_cast<float>(badness);
    halves[position < 0.5 ? 0 : 1] += static_cast<float>(badness);
  }

  StoredLink sum;
  Hour last;
  double score = 0;
  std::array<float, kMaxSteps> steps{};
  std::array<float, 2> halves{};
};

v1::Direction DirectionOf(const Tally& tally) {
  const auto [earlier, later] = tally.halves;
  if (later > earlier * kClearRatio) return v1::DIRECTION_RISING;
  return earlier > later * kClearRatio ? v1::DIRECTION_FALLING : v1::DIRECTION_STEADY;
}

void SetSignal(const StoredLink& link, v1::Signal& out) {
  out.set_corrected_blocks(link.corrected_blocks());
  out.set_uncorrectable_blocks(link.uncorrectable_blocks());
  if (link.has_pre_fec_ber()) out.set_pre_fec_ber(Rounded(link.pre_fec_ber()));
  if (link.has_temperature_c()) out.set_temperature_c(Rounded(link.temperature_c()));
  if (link.has_rx_power_dbm()) out.set_rx_power_dbm(Rounded(link.rx_power_dbm()));
  *out.mutable_serials() = link.serials();
}

// For a LinkTrouble or a LinkHour.
void SetCounts(const StoredLink& link, auto& out) {
  out.set_damaged_frames(link.damaged());
  out.set_lost_probes(link.lost_probes());
  out.set_flaps(link.flaps());
  *out.mutable_findings() = link.findings();
  SetSignal(link, *out.mutable_signal());
}

v1::LinkTrouble Describe(const api::Link& link, const Tally& tally, const Span& span) {
  v1::LinkTrouble out;
  out.set_name(link.name());
  out.set_node(link.node());
  out.set_switch_(link.switch_());
  out.set_switch_port(link.switch_port());
  out.set_state(link.state());
  SetCounts(tally.sum, out);
  out.set_score(std::round(tally.score * 100) / 100);
  out.set_direction(DirectionOf(tally));
  const double worst = std::ranges::max(tally.steps);
  if (worst > 0) SetTime(*out.mutable_last_time(), tally.last);
  for (const double step : std::span(tally.steps).first(span.steps())) {
    out.add_trend(step > 0 ? static_cast<uint32_t>(std::ceil(step / worst * kTopLevel)) : 0);
  }
  return out;
}

absl::StatusOr<api::Link> FindLink(const Snapshot& snapshot, uint32_t accelerator, uint32_t port) {
  api::GetLinkRequest request;
  request.set_accelerator(accelerator);
  request.set_port(port);
  return Query(snapshot, request);
}

absl::StatusOr<Span> SpanOf(const v1::ListWorstLinksRequest& request, Time now) {
  Time end = now;
  if (request.has_end_time()) {
    ASSIGN_OR_RETURN(end, TimeOf("end_time", request.end_time()));
  }
  end = std::min(end, now + Duration(1));
  Time start = end - kDefaultSpan;
  if (request.has_start_time()) {
    ASSIGN_OR_RETURN(start, TimeOf("start_time", request.start_time()));
  }
  if (start >= end) {
    return Refuse(Reason::kInvalidRequest,
                  "the span starts after its end, or in the future; give an earlier start");
  }
  return Span(std::max(start, end - kLinkSeries.max_age), end);
}

// By accelerator and port. A month can have most of a million entries, too many for a tree.
using Tallies = std::vector<std::vector<Tally>>;

// Leaves out links that the rack no longer has.
absl::StatusOr<Tallies> TallyLinks(const Snapshot& snapshot, const LinkHours& hours,
                                   const Span& span) {
  Tallies tallies(kMaxAccelerators);
  RETURN_IF_ERROR(hours.ForEach(span.first, span.last, [&](Hour hour, const StoredHour& stored) {
    for (const StoredLink& link : stored.links()) {
      if (link.accelerator() >= tallies.size()) continue;
      std::vector<Tally>& ports = tallies[link.accelerator()];
      if (const AcceleratorId id(IdOf(link).major);
          ports.empty() && snapshot.accelerators.contains(id)) {
        ports.resize(snapshot.accelerators.at(id)->links.size());
      }
      if (link.port() < ports.size()) ports[link.port()].Add(link, hour, span);
    }
  }));
  return tallies;
}

// The links with any trouble among those that ListLinks gives for the filter, worst first.
absl::StatusOr<std::vector<PartId>> Rank(const Snapshot& snapshot, api::ListLinksRequest filter,
                                         const Tallies& tallies) {
  std::vector<PartId> ranking;
  const auto add = [&](size_t accelerator, size_t port) {
    if (port >= tallies[accelerator].size() || tallies[accelerator][port].score == 0) return;
    ranking.push_back(PartId::Link(AcceleratorId(static_cast<uint16_t>(accelerator)), port));
  };
  filter.clear_page_size();
  filter.clear_page_token();
  if (filter.ByteSizeLong() == 0) {
    for (size_t accelerator = 0; accelerator < tallies.size(); ++accelerator) {
      for (size_t port = 0; port < tallies[accelerator].size(); ++port) add(accelerator, port);
    }
  } else {
    do {
      ASSIGN_OR_RETURN(const api::ListLinksResponse page, Query(snapshot, filter));
      for (const api::Link& link : page.links()) add(link.accelerator(), link.port());
      filter.set_page_token(page.next_page_token());
    } while (!filter.page_token().empty());
  }
  std::ranges::stable_sort(ranking, std::greater(),
                           [&](PartId id) { return tallies[id.major][id.minor].score; });
  return ranking;
}

}  // namespace

absl::StatusOr<v1::ListWorstLinksResponse> ListWorstLinks(
    const Snapshot& snapshot, const LinkHours& hours, Time now,
    const v1::ListWorstLinksRequest& request) {
  ASSIGN_OR_RETURN(const Span span, SpanOf(request, now));
  ASSIGN_OR_RETURN(const Tallies tallies, TallyLinks(snapshot, hours, span));
  ASSIGN_OR_RETURN(const std::vector<PartId> ranking, Rank(snapshot, request.filter(), tallies));
  const size_t count = std::min<size_t>(
      ranking.size(), request.count() == 0 ? kDefaultCount : std::min(request.count(), kMaxCount));
  v1::ListWorstLinksResponse out;
  out.set_omitted(static_cast<uint32_t>(ranking.size() - count));
  for (const PartId id : std::span(ranking).first(count)) {
    ASSIGN_OR_RETURN(const api::Link link, FindLink(snapshot, id.major, id.minor));
    *out.add_links() = Describe(link, tallies[id.major][id.minor], span);
  }
  return out;
}

absl::StatusOr<v1::LinkHistory> GetLinkHistory(const Snapshot& snapshot, const LinkHours& hours,
                                               Time now, const v1::GetLinkHistoryRequest& request) {
  ASSIGN_OR_RETURN(const api::Link found,
                   FindLink(snapshot, request.accelerator(), request.port()));
  const Span span(now - kLinkSeries.max_age, now + Duration(1));
  v1::LinkHistory out;
  Tally tally;
  RETURN_IF_ERROR(hours.ForEach(span.first, span.last, [&](Hour hour, const StoredHour& stored) {
    for (const StoredLink& link : stored.links()) {
      if (link.accelerator() != request.accelerator() || link.port() != request.port()) continue;
      tally.Add(link, hour, span);
      v1::LinkHour& item = *out.add_hours();
      SetTime(*item.mutable_time(), hour);
      SetCounts(link, item);
    }
  }));
  *out.mutable_summary() = Describe(found, tally, span);
  return out;
}

}  // namespace ualink::history
