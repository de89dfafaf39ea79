// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/hold_down.h"

#include <algorithm>

#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/model/parts.h"

namespace ualink {
namespace {

constexpr int kMostDoublings = 6;
// A link that has been stable for this long starts again from the shortest hold-down.
constexpr Duration kFlapPenaltyLifetime = std::chrono::hours(1);

void StartHoldDown(Model& model, Port& port) {
  HoldDown& hold = model.Edit(port).hold;
  hold.count = RecentHoldDowns(model, port);
  const Duration length = model.settings.flap_hold * (1 << std::min(hold.count, kMostDoublings));
  hold = {.active = true, .until = model.After(length), .count = hold.count + 1};
  port.losses.clear();
  Accelerator& accelerator = *port.accelerator;
  accelerator.hold_deadline = std::min(accelerator.hold_deadline, hold.until);
}

}  // namespace

void RecordCarrierLoss(Model& model, Port& port) {
  // Where paths cannot change under traffic, a hold-down would do more harm than the flapping.
  if (!port.accelerator->node->DrainsLive()) return;
  std::erase_if(port.losses, [&](Time loss) {
    return port.record->hold.active || loss + model.settings.flap_window <= model.now;
  });
  port.losses.push_back(model.now);
  if (port.record->hold.active || std::ssize(port.losses) < model.settings.flap_count) return;
  StartHoldDown(model, port);
  QueueLinkEvent(model, EventKind::kLinksHeldDown, port);
}

void ExpireHoldDowns(Model& model, Accelerator& accelerator) {
  accelerator.hold_deadline = kNever;
  for (Port& port : accelerator.ports) {
    if (!port.record->hold.active) continue;
    if (!model.Due(port.record->hold.until)) {
      accelerator.hold_deadline = std::min(accelerator.hold_deadline, port.record->hold.until);
    } else if (!port.losses.empty()) {
      StartHoldDown(model, port);
    } else {
      model.Edit(port).hold.active = false;
      QueueLinkEvent(model, EventKind::kLinksReleased, port);
    }
  }
  model.Touch(accelerator);
}

int RecentHoldDowns(const Model& model, const Port& port) {
  return model.now < port.record->hold.until + kFlapPenaltyLifetime ? port.record->hold.count : 0;
}

void ExpireFlapPenalty(Model& model, Accelerator& accelerator) {
  for (const Port& port : accelerator.ports) {
    if (RecentHoldDowns(model, port) == 0) continue;
    const Time expiry = model.After(port.record->hold.until + kFlapPenaltyLifetime - model.now);
    accelerator.hold_deadline = std::min(accelerator.hold_deadline, expiry);
  }
}

void ExcludeLinks(Model& model, Accelerator& accelerator) {
  accelerator.drained = model.drains.contains(PartId::Of(accelerator.id)) ||
                        model.drains.contains(PartId::Of(accelerator.node->slot));
  for (Port& port : accelerator.ports) port.drained = IsDrained(model, port);
  // A link that flaps is better than none.
  const bool has_steady_link = std::ranges::any_of(accelerator.ports, [](const Port& port) {
    return port.record->plane && port.state != LinkState::kDown && !port.drained &&
           !port.record->hold.active && !port.fault_is_proven;
  });
  for (Port& port : accelerator.ports) {
    const bool excluded =
        !model.settings.observe_only &&
        (port.drained || port.out_for_fault() || (port.record->hold.active && has_steady_link));
    if (std::exchange(port.excluded, excluded) != excluded) model.TouchGrants(accelerator);
  }
}

}  // namespace ualink
