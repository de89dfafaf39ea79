// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/status/vpod_events.h"

#include <algorithm>

#include "common/domain/id_list.h"

namespace ualink {
namespace {

// Links fail one after another. A change of health is reported at once, but one of bandwidth alone
// at most this often.
constexpr Duration kBandwidthPeriod = std::chrono::seconds(2);

std::string DescribeHealth(const VpodView& view) {
  switch (view.health) {
    case VpodHealth::kHealthy:
      return "healthy";
    case VpodHealth::kDegraded:
      return fmt::format("degraded to {} of its bandwidth: {}", view.bandwidth.Text(), view.detail);
    case VpodHealth::kPartitioned:
      return "partitioned: " + view.detail;
    case VpodHealth::kUnknown:
      break;
  }
  return "of unknown health: " + view.detail;
}

Event HealthEvent(const VpodView& view, EventKind kind, bool bad, const std::string& news) {
  return {.kind = kind,
          .bad = bad,
          .text = fmt::format("vpod {} is {}", view.record.name, news),
          .vpods = {view.record.name},
          .health = view.health,
          .bandwidth = view.bandwidth};
}

// The history takes a vPod's lowest bandwidth from its events, so a short dip needs one too.
void DeferDip(Vpod& vpod) {
  const VpodView& view = *vpod.view;
  std::optional<Event>& dip = vpod.last_reported.dip;
  if (view.bandwidth < (dip ? dip->bandwidth : vpod.last_reported.bandwidth))
    dip = HealthEvent(view, EventKind::kVpodHealth, true, DescribeHealth(view));
}

void ReportDip(Model& model, Vpod& vpod) {
  std::optional<Event> dip = std::exchange(vpod.last_reported.dip, std::nullopt);
  if (dip && (!vpod.live() || dip->bandwidth < vpod.view->bandwidth)) model.Report(*std::move(dip));
}

void ReportHealth(Model& model, Vpod& vpod, EventKind kind) {
  ReportDip(model, vpod);
  const VpodView& view = *vpod.view;
  const bool healthy = view.health == VpodHealth::kHealthy;
  const char* lead = kind != EventKind::kVpodReady ? "" : healthy ? "ready and " : "ready, but ";
  model.Report(HealthEvent(view, kind, !healthy, lead + DescribeHealth(view)));
  vpod.last_reported.health = view.health;
  vpod.last_reported.bandwidth = view.bandwidth;
  vpod.last_reported.quiet_until = model.now + kBandwidthPeriod;
}

void ReportFloor(Model& model, const VpodView& view) {
  const std::string floor = view.record.floor.Text();
  if (!view.below_floor) {
    return model.Report(HealthEvent(view, EventKind::kVpodAboveFloor, false,
                                    "no longer below its bandwidth floor"));
  }
  const std::string blame = view.weak_members.empty()
                                ? "no member is to blame: " + view.detail
                                : "weak members: " + FormatIds(view.weak_members);
  Event event = HealthEvent(view, EventKind::kVpodBelowFloor, true,
                            fmt::format("at {} of its bandwidth, below its floor of {}; {}",
                                        view.bandwidth.Text(), floor, blame));
  event.accelerators = view.weak_members;
  model.Report(std::move(event));
}

// The manager has only just started, and knows too little to tell.
bool AwaitsMembers(const Model& model, const Vpod& vpod) {
  return vpod.view->health == VpodHealth::kUnknown &&
         std::ranges::any_of(vpod.record->members, [&](AcceleratorId id) {
           return model.accelerators.at(id).node->contact == Contact::kAwaited;
         });
}

}  // namespace

void ReportView(Model& model, Vpod& vpod) {
  auto& last_reported = vpod.last_reported;
  last_reported.deferred = false;
  const VpodView& view = *vpod.view;
  const bool never_ready = !last_reported.health && vpod.record->phase != VpodPhase::kConfirmed;
  if (!vpod.live()) return ReportDip(model, vpod);
  if (never_ready || AwaitsMembers(model, vpod)) return;

  const bool ready = view.state == VpodState::kReady;
  if (!std::exchange(last_reported.ready, ready) && ready) {
    ReportHealth(model, vpod, EventKind::kVpodReady);
  } else if (last_reported.health != view.health) {
    ReportHealth(model, vpod, EventKind::kVpodHealth);
  } else if (last_reported.bandwidth != view.bandwidth || last_reported.dip) {
    last_reported.deferred = !model.Due(last_reported.quiet_until);
    last_reported.deferred ? DeferDip(vpod) : ReportHealth(model, vpod, EventKind::kVpodHealth);
  }
  if (last_reported.below_floor == view.below_floor) return;
  // The nodes that report a dead tray first would look weak, so wait for the rest of the burst.
  last_reported.awaits_burst = view.below_floor && !model.coalescer.links.empty();
  if (last_reported.awaits_burst) return;
  last_reported.below_floor = view.below_floor;
  ReportFloor(model, view);
}

}  // namespace ualink
