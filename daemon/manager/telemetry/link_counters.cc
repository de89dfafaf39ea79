// SPDX-License-Identifier: Apache-2.0
// ListLinkCounters: each link's counters and rates, from the hub.
#include "common/base/status_macros.h"
#include "daemon/manager/api/pager.h"
#include "daemon/manager/api/queries.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {
namespace {

// Rates are left out as stale once this many samples are missing. A busy device may take four
// intervals for one.
constexpr int kIntervalsUntilOverdue = 5;

void Describe(const EndMeasurement& end, Time now, Duration interval, tpb::LinkEnd& out) {
  const Duration age = now - *end.sampled_at;
  *out.mutable_age() = ToProto(age);
  Encode(end.total, *out.mutable_total());
  Encode(end.recent, *out.mutable_recent());
  if (!end.rates || age > kIntervalsUntilOverdue * interval) return;
  tpb::Rates& rates = *out.mutable_rates();
  rates.set_tx_frames(end.rates->tx_frames);
  rates.set_tx_bytes(end.rates->tx_bytes);
  rates.set_rx_frames(end.rates->rx_frames);
  rates.set_rx_bytes(end.rates->rx_bytes);
  rates.set_errors(end.rates->errors);
}

tpb::LinkCounters Describe(const api::Link& link, const LinkMeasurement& measured, Time now,
                           const Pacing& pacing) {
  tpb::LinkCounters out;
  out.set_name(link.name());
  out.set_accelerator(link.accelerator());
  out.set_port(link.port());
  out.set_switch_(link.switch_());
  out.set_switch_port(link.switch_port());
  out.set_speed_mbps(link.speed_mbps());
  if (measured.node_end.sampled_at) {
    Describe(measured.node_end, now, pacing.node_interval, *out.mutable_node_end());
  }
  if (measured.switch_end.sampled_at) {
    Describe(measured.switch_end, now, std::max(pacing.switch_interval, pacing.node_interval),
             *out.mutable_switch_end());
  }
  out.mutable_probes()->set_sent(measured.probes_from.sent);
  out.mutable_probes()->set_lost(measured.probes_from.lost);
  out.mutable_probes_to()->set_sent(measured.probes_to.sent);
  out.mutable_probes_to()->set_lost(measured.probes_to.lost);
  out.set_silent(measured.silent());
  return out;
}

// The links come from ListLinks, so that the two lists filter and page alike.
api::ListLinksRequest ToLinksRequest(const tpb::ListLinkCountersRequest& request) {
  api::ListLinksRequest links;
  links.set_page_token(request.page_token());
  if (request.has_accelerator()) links.set_accelerator(request.accelerator());
  links.set_node(request.node());
  links.set_switch_(request.switch_());
  links.set_tray(request.tray());
  links.set_vpod(request.vpod());
  return links;
}

absl::StatusOr<tpb::ListLinkCountersResponse> List(const Snapshot& snapshot,
                                                   const LinkWindow& window, Time now,
                                                   const tpb::ListLinkCountersRequest& request) {
  if (request.has_accelerator() && request.has_port()) {
    api::GetLinkRequest one;
    one.set_accelerator(request.accelerator());
    one.set_port(request.port());
    RETURN_IF_ERROR(Query(snapshot, one).status());
  }
  const Pacing pacing = Pacing::For(snapshot, false);
  Pager pager("links", request, &tpb::ListLinkCountersResponse::mutable_links);
  api::ListLinksRequest next = ToLinksRequest(request);
  bool full = false;
  do {
    ASSIGN_OR_RETURN(const api::ListLinksResponse page, Query(snapshot, next));
    for (const api::Link& link : page.links()) {
      const std::string key = PageKey(link.accelerator(), link.port());
      full = pager.Skips(key);
      if (full) break;
      if (request.has_port() && request.port() != link.port()) continue;
      const LinkMeasurement measured =
          window.Read(AcceleratorId(static_cast<uint16_t>(link.accelerator())), link.port(), now);
      if (request.with_errors() && !measured.has_errors()) continue;
      pager.Add(key, Describe(link, measured, now, pacing));
    }
    next.set_page_token(page.next_page_token());
  } while (!full && !next.page_token().empty());
  ASSIGN_OR_RETURN(tpb::ListLinkCountersResponse response, pager.Finish());
  *response.mutable_window() = ToProto(window.window());
  return response;
}

}  // namespace

absl::StatusOr<tpb::ListLinkCountersResponse> ListLinkCounters(
    TelemetryHub& hub, const tpb::ListLinkCountersRequest& request) {
  hub.MarkWatched();
  absl::StatusOr<tpb::ListLinkCountersResponse> response;
  hub.Read([&](const Snapshot& snapshot, const LinkWindow& window, Time now) {
    response = List(snapshot, window, now, request);
  });
  return response;
}

}  // namespace ualink
