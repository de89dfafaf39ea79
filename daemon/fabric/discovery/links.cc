// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/links.h"

#include <algorithm>

#include "common/domain/lldp_ids.h"
#include "common/domain/planes.h"
#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/model/tables.h"

namespace ualink {
namespace {

// When all of a switch's links go down, it has this long to report that before it is taken to be
// dead.
constexpr Duration kProbeDelay = std::chrono::seconds(2);

template <typename Listener>
Sender HeardAt(const Model& model, const Listener& listener) {
  Sender sender = Sender::kNobody;
  for (const Neighbor& heard : NeighborsOf(listener)) {
    const Sender one = Classify(model, heard, NameOf(*listener.far));
    if (one == Sender::kAnotherPort && IsCrosstalk(model, listener, heard)) continue;
    sender = std::max(sender, one);
  }
  return sender;
}

enum class Verdict { kKeep, kMaybeMoved, kMoved };

Verdict ReviewLink(const Model& model, const Port& port) {
  using enum Sender;
  const Sender at_switch = HeardAt(model, *port.far);
  if (at_switch == kAnotherPort) return Verdict::kMoved;
  // A port whose host has no LLDP may send some from its firmware, under names that nobody knows.
  if (port.record->source != LinkSource::kLldp) return Verdict::kKeep;
  const Sender at_node = HeardAt(model, port);
  if (at_node == kAnotherPort) return Verdict::kMoved;
  if (port.continuity == Continuity::kSteady) return Verdict::kKeep;

  // The cable may have been moved, unless an end hears the other. A node can lie about that, so an
  // unknown port heard by the switch outweighs it. After a start, both ends get time to report.
  if (at_switch == kUnknownPort) return Verdict::kMoved;
  if (std::max(at_node, at_switch) >= kFarDevice || port.far->owner->contact == Contact::kAwaited ||
      port.accelerator->node->contact == Contact::kAwaited) {
    return Verdict::kKeep;
  }
  if (at_node == kUnknownPort) return Verdict::kMoved;
  const bool only_firmware = at_node == kFirmware || at_switch == kFirmware;
  return only_firmware && port.continuity == Continuity::kBroken ? Verdict::kMaybeMoved
                                                                 : Verdict::kKeep;
}

// Whether this end keeps its link although it also hears another port. After a loss of carrier both
// ends must agree, because some switches remember a neighbour that has been unplugged.
template <typename End>
bool KeepsItsLink(const End& end, const Port* link) {
  return end.far && FindNeighbor(end, *end.far) &&
         (link->continuity == Continuity::kSteady || HearEachOther(*link, *link->far));
}

void UnlinkMoved(Model& model, Port& port) {
  if (!port.record->moved_from)
    model.EditWithoutSaving(port).moved_from = {port.far->owner->position, port.far->seen.name};
  QueueLinkEvent(model, EventKind::kLinksMoved, port);
  Unlink(model, port);
}

void MatchNeighbor(Model& model, Port& port, const Neighbor& neighbor) {
  const Switch* device = SwitchHeard(model, neighbor);
  if (!device || !device->connected()) {
    if (neighbor.management_address.empty()) return;
    return DialAnnounced(model, neighbor.management_address, port.accelerator->node->slot);
  }
  SwitchPort* far = SwitchPortHeard(model, neighbor);
  if (!far || far == port.far || !FindNeighbor(*far, port) || HearsAnotherName(*far, port) ||
      KeepsItsLink(port, &port) || KeepsItsLink(*far, far->far)) {
    return;
  }
  if (port.far) UnlinkMoved(model, port);
  if (far->far) UnlinkMoved(model, *far->far);
  Discover(model, port, *far, LinkSource::kLldp);
}

void MatchLink(Model& model, Port& port) {
  if (port.far && HearEachOther(port, *port.far)) return;
  const Verdict verdict = port.far ? ReviewLink(model, port) : Verdict::kKeep;
  if (verdict == Verdict::kMoved) UnlinkMoved(model, port);
  if (verdict == Verdict::kMaybeMoved) Unlink(model, port);
  for (const Neighbor& neighbor : NeighborsOf(port)) MatchNeighbor(model, port, neighbor);
}

// One end hears the other, which hears at least the firmware that may be hiding the first.
bool IsConfirmed(const Model& model, const Port& port) {
  return Heard(port) && HearsFarSide(port) && HearsFarSide(*port.far) &&
         HeardAt(model, port) != Sender::kUnknownPort;
}

bool HasPlane(const Accelerator& accelerator, PlaneId plane) {
  return std::ranges::any_of(accelerator.ports,
                             [&](const Port& port) { return port.record->plane == plane; });
}

std::optional<PlaneId> FreePlane(const Accelerator& accelerator, SwitchPosition position) {
  return FirstFreePlane(position, [&](PlaneId plane) { return HasPlane(accelerator, plane); });
}

LinkState StateOf(const Port& port) {
  const bool node_reports = port.accelerator->reported;
  const bool switch_reports = port.far && port.far->owner->connected();
  if (!node_reports && !switch_reports) return LinkState::kUnknown;
  if ((node_reports && !port.seen.carrier) || (switch_reports && !port.far->seen.carrier)) {
    return LinkState::kDown;
  }
  if (!port.far || ExceedsLanes(port)) return LinkState::kUnverified;
  if (switch_reports) {
    return Trusted(port) || Carries(*port.far) ? LinkState::kUp : LinkState::kUnverified;
  }
  // An unreachable switch is assumed to keep forwarding. But a link that was down may mean that it
  // has rebooted, and lost its tables.
  const bool was_down = port.state == LinkState::kDown || port.state == LinkState::kUnverified;
  return was_down ? LinkState::kUnverified : LinkState::kUp;
}

void UpdateState(Model& model, Port& port) {
  const LinkState state = StateOf(port);
  if (state == port.state) return;
  const LinkState old = std::exchange(port.state, state);
  port.awaited = state == LinkState::kUnverified && !ExceedsLanes(port);
  if (port.awaited) port.accelerator->link_deadline = model.After(model.settings.link_timeout);
  if (!port.far) return;
  const bool down = state == LinkState::kDown;
  if (state != LinkState::kUnknown && std::exchange(port.was_down, down) != down) {
    // A link that a new manager finds down has not flapped again.
    const bool planned = port.drained || port.accelerator->node->record->shut_down;
    port.carrier_losses += down && old != LinkState::kUnknown && !planned;
    QueueCarrierEvent(model, port);
  }
  Switch& device = *port.far->owner;
  device.link_count.Add(old, -1);
  device.link_count.Add(state);
  model.TouchOnly(device);
  if (old == LinkState::kUp && device.link_count.up == 0) {
    device.probe_deadline = model.After(kProbeDelay);
  }
}

// Hardware that cannot take a new address under traffic gets back the one that it still has.
std::optional<PlaneId> AppliedPlane(const Port& port) {
  const Accelerator& accelerator = *port.accelerator;
  const size_t index = port.place().port;
  if (!accelerator.node->Lacks(kLivePaths) || !accelerator.vpod || !accelerator.applied ||
      index >= accelerator.applied->ports.size()) {
    return std::nullopt;
  }
  const std::optional<PlaneId> plane = accelerator.applied->ports[index].plane;
  const bool fits =
      plane && SwitchOf(*plane) == port.far->owner->position && !HasPlane(accelerator, *plane);
  return fits ? plane : std::nullopt;
}

// Lanes count from 0 without gaps, so that two accelerators on a switch always share one.
// Moves one link down, if there is a gap.
bool CloseGap(Model& model, Accelerator& accelerator) {
  std::vector<Port*> ports;
  for (Port& port : accelerator.ports) {
    if (port.record->plane) ports.push_back(&port);
  }
  std::ranges::sort(ports, {}, [](const Port* port) { return port->record->plane->value(); });
  for (size_t first = 0, next = 0; first < ports.size(); first = next) {
    const SwitchPosition position = SwitchOf(*ports[first]->record->plane);
    while (next < ports.size() && SwitchOf(*ports[next]->record->plane) == position) ++next;
    Port& highest = *ports[next - 1];
    if (highest.record->plane == PlaneOf(position, static_cast<uint16_t>(next - first - 1)))
      continue;
    SetPlane(model, highest, FreePlane(accelerator, position));
    return true;
  }
  return false;
}

void CopyReport(const PortReport& report, PortReport& seen) {
  seen = report;
  for (Neighbor& heard : seen.neighbors) heard.chassis_id = CanonicalChassisId(heard.chassis_id);
}

}  // namespace

// A loss of carrier is noted here, because it may be over before the next step.
void HandlePortReport(Port& port, const PortReport& report) {
  CopyReport(report, port.seen);
  if (!report.carrier) port.continuity = Continuity::kBroken;
}

void HandlePortReport(SwitchPort& port, const PortReport& report) {
  CopyReport(report, port.seen);
  if (!report.carrier && port.far) port.far->continuity = Continuity::kBroken;
}

void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  if (port.record->moved_from == SwitchEnd{far.owner->position, far.seen.name})
    model.EditWithoutSaving(port).moved_from.reset();
  Link(model, port, far, source);
  if (HearEachOther(port, far)) port.continuity = Continuity::kSteady;
  model.deadlines.discovery = model.now + model.settings.link_timeout;
}

void MatchLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) MatchLink(model, port);
}

void UpdateLinkStates(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) {
    UpdateState(model, port);
    if (!HasCarrier(port)) {
      port.continuity = port.state == LinkState::kDown ? Continuity::kBroken : Continuity::kUnknown;
    }
    if (port.far && port.continuity != Continuity::kSteady && IsConfirmed(model, port))
      port.continuity = Continuity::kSteady;
    if (!HasCarrier(port) || port.record->source != LinkSource::kLldp ||
        port.accelerator->node->Lacks(kLldp) || (HearsFarSide(port) && HearsFarSide(*port.far))) {
      port.unheard_since.reset();
    } else if (!port.unheard_since) {
      port.unheard_since = model.now;
    }
  }
  // Unless a vPod needs them now, planes wait for all the links, so that they follow port order.
  if (accelerator.awaited_ports() > 0 && !accelerator.vpod) return;
  for (Port& port : accelerator.ports) {
    if (!port.far || port.record->plane) continue;
    const std::optional<PlaneId> plane = AppliedPlane(port);
    SetPlane(model, port, plane ? plane : FreePlane(accelerator, port.far->owner->position));
    UpdateState(model, port);  // There may have been no lane left.
  }
  // A new lane is a new address, which would cut a link that works until the accelerator has it.
  const bool can_follow =
      accelerator.reported && !(accelerator.vpod && accelerator.node->Lacks(kLivePaths));
  while (can_follow && CloseGap(model, accelerator)) continue;
}

bool ExceedsLanes(const Port& port) {
  return port.far && !port.record->plane &&
         !FreePlane(*port.accelerator, port.far->owner->position);
}

bool HasCarrier(const Port& port) {
  return port.state == LinkState::kUp || port.state == LinkState::kUnverified;
}

bool Trusted(const Port& port) {
  if (port.record->source != LinkSource::kLldp) {
    return port.far->owner->connected() && port.far->seen.carrier;
  }
  return Heard(port) || (port.continuity == Continuity::kSteady &&
                         (HearsFarSide(port) || HearsFarSide(*port.far)));
}

}  // namespace ualink
