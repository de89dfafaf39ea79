// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/links.h"

#include <algorithm>

#include "daemon/common/text.h"
#include "daemon/fabric/burst.h"
#include "daemon/fabric/planes.h"
#include "daemon/fabric/switch_intake.h"
#include "daemon/fabric/wanted.h"

namespace ualink {
namespace {

// Lets a switch report its side of a burst before its silence counts.
constexpr Duration kProbeDelay = std::chrono::seconds(2);

// A neighbour remembered from before a loss of carrier or of contact proves nothing.
const Neighbor* NeighborOf(const Port& port) {
  const bool current = port.accelerator->reported && port.seen.carrier;
  return current && port.seen.neighbor ? &*port.seen.neighbor : nullptr;
}

const Neighbor* NeighborOf(const SwitchPort& port) {
  const bool current = port.owner->connected() && port.seen.carrier;
  return current && port.seen.neighbor ? &*port.seen.neighbor : nullptr;
}

bool Hears(const SwitchPort& listener, const Port& port) {
  const Neighbor* neighbor = NeighborOf(listener);
  return neighbor && neighbor->port_id == port.seen.name &&
         neighbor->chassis_id == port.accelerator->node->chassis_id;
}

bool Hears(const Port& listener, const SwitchPort& port) {
  const Neighbor* neighbor = NeighborOf(listener);
  return neighbor && neighbor->port_id == port.seen.name &&
         neighbor->chassis_id == port.owner->record.chassis_id;
}

// A new chassis ID alone is no contradiction: it may be the same device, which has yet to tell us.
bool NamesAnother(const Neighbor* neighbor, const std::string& chassis_id, const std::string& name,
                  const std::string& port) {
  return neighbor && (neighbor->port_id != port ||
                      (neighbor->chassis_id != chassis_id && neighbor->system_name != name));
}

bool Contradicted(const Port& port) {
  const Node& node = *port.accelerator->node;
  const SwitchRecord& device = port.far->owner->record;
  return NamesAnother(NeighborOf(*port.far), node.chassis_id, node.name, port.seen.name) ||
         NamesAnother(NeighborOf(port), device.chassis_id, device.name, port.far->seen.name);
}

Switch* SwitchHeard(const Model& model, const Neighbor& neighbor) {
  const auto found = model.switches_by_chassis.find(neighbor.chassis_id);
  return found == model.switches_by_chassis.end() ? nullptr : found->second;
}

void UnlinkMoved(Model& model, Port& port) {
  if (!port.moved_from) port.moved_from = {port.far->owner->position, port.far->seen.name};
  GatherLink(model, EventKind::kLinksMoved, port);
  Unlink(model, port);
}

void MatchLink(Model& model, Port& port) {
  if (port.far && Contradicted(port)) UnlinkMoved(model, port);
  const Neighbor* neighbor = NeighborOf(port);
  if (!neighbor || (port.far && port.far->owner->connected() && Hears(port, *port.far))) return;

  Switch* device = SwitchHeard(model, *neighbor);
  if (!device || !device->connected()) return DialAnnounced(model, neighbor->management_address);
  const auto far = device->ports.find(neighbor->port_id);
  if (far == device->ports.end() || !Hears(far->second, port)) return;
  if (port.far) UnlinkMoved(model, port);
  if (far->second.far) UnlinkMoved(model, *far->second.far);
  if (port.moved_from == SwitchEnd{device->position, far->first}) port.moved_from.reset();
  Link(model, port, far->second);
  model.discovery_deadline = model.now + model.settings.link_timeout;
}

LinkState StateOf(const Port& port) {
  const bool node_tells = port.accelerator->reported;
  const bool switch_tells = port.far && port.far->owner->connected();
  if (!node_tells && !switch_tells) return LinkState::kUnknown;
  if ((node_tells && !port.seen.carrier) || (switch_tells && !port.far->seen.carrier)) {
    return LinkState::kDown;
  }
  if (!port.far) return LinkState::kUnverified;
  if (switch_tells) {
    return Heard(port) || Carries(*port.far) ? LinkState::kUp : LinkState::kUnverified;
  }
  // A silent switch is trusted to go on as it was, but not to have come back with its tables.
  const bool was_down = port.state == LinkState::kDown || port.state == LinkState::kUnverified;
  return was_down ? LinkState::kUnverified : LinkState::kUp;
}

void SetState(Model& model, Port& port, LinkState state) {
  const LinkState old = std::exchange(port.state, state);
  port.awaited = state == LinkState::kUnverified;
  if (port.awaited) port.accelerator->link_deadline = model.After(model.settings.link_timeout);
  if (!port.far) return;
  const bool down = state == LinkState::kDown;
  if (state != LinkState::kUnknown && std::exchange(port.was_down, down) != down) {
    GatherCarrier(model, port);
  }
  Switch& device = *port.far->owner;
  device.link_count.Add(old, -1);
  device.link_count.Add(state);
  model.touched.switches.insert(device.position);
  if (old == LinkState::kUp && device.link_count.up == 0) {
    device.probe_deadline = model.After(kProbeDelay);
  }
}

std::optional<PlaneId> FreePlane(const Accelerator& accelerator, SwitchPosition position) {
  for (uint16_t lane = 0; lane < kMaxLanes; ++lane) {
    const PlaneId plane = PlaneOf(position, lane);
    const auto has_plane = [&](const Port& port) { return port.plane == plane; };
    if (std::ranges::none_of(accelerator.ports, has_plane)) return plane;
  }
  return std::nullopt;
}

// Lanes count from 0 without gaps, so that two accelerators on a switch always share one.
void CloseGap(Accelerator& accelerator, PlaneId freed) {
  Port* highest = nullptr;
  for (Port& port : accelerator.ports) {
    if (port.plane > freed && SwitchOf(*port.plane) == SwitchOf(freed) &&
        (!highest || port.plane > highest->plane)) {
      highest = &port;
    }
  }
  if (highest) highest->plane = freed;
}

void NotePlaneChange(Model& model, const Accelerator& accelerator) {
  model.unsaved.nodes.insert(accelerator.node->slot);
  model.TouchRoster(accelerator);
}

}  // namespace

void Link(Model& model, Port& port, SwitchPort& far) {
  port.far = &far;
  far.far = &port;
  far.owner->link_count.Add(port.state);
  model.Touch(far);
}

void Unlink(Model& model, Port& port) {
  model.Touch(*port.far);
  port.far->owner->link_count.Add(port.state, -1);
  port.far->far = nullptr;
  port.far = nullptr;
  if (const std::optional<PlaneId> freed = std::exchange(port.plane, std::nullopt)) {
    CloseGap(*port.accelerator, *freed);
    NotePlaneChange(model, *port.accelerator);
  }
}

void MatchLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) MatchLink(model, port);
}

void JudgeLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) {
    if (const LinkState state = StateOf(port); state != port.state) SetState(model, port, state);
    const bool carrier = port.state == LinkState::kUp || port.state == LinkState::kUnverified;
    if (!carrier || (port.far && Hears(port, *port.far) && Hears(*port.far, port))) {
      port.unheard_since.reset();
    } else if (!port.unheard_since) {
      port.unheard_since = model.now;
    }
  }
  // Unless a vPod needs them now, planes wait for all the links, so that they follow port order.
  if (accelerator.awaited_ports() > 0 && !accelerator.vpod) return;
  for (Port& port : accelerator.ports) {
    if (!port.far || port.plane) continue;
    port.plane = FreePlane(accelerator, port.far->owner->position);
    if (port.plane) NotePlaneChange(model, accelerator);
  }
}

bool Heard(const Port& port) { return Hears(port, *port.far) || Hears(*port.far, port); }

EndView EndOf(const Port& port) {
  return {port.accelerator->reported, port.seen.carrier, port.far && Hears(port, *port.far),
          port.seen.speed_mbps, port.seen.mtu};
}

EndView EndOf(const SwitchPort& port) {
  return {port.owner->connected(), port.seen.carrier, port.far && Hears(port, *port.far),
          port.seen.speed_mbps, port.seen.mtu};
}

std::string ExplainLink(const Model& model, const Port& port) {
  switch (port.state) {
    case LinkState::kUp:
      return port.drained ? "drained" : port.withheld ? "held down, because it flapped" : "";
    case LinkState::kDown:
      return "no carrier";
    case LinkState::kUnknown:
      return "neither end answers";
    case LinkState::kUnverified:
      break;
  }
  if (port.far && !port.far->owner->connected()) {
    return fmt::format("has carrier, but {} does not answer", port.far->owner->record.name);
  }
  const Neighbor* neighbor = NeighborOf(port);
  if (!neighbor) return "has carrier, but hears no LLDP; check lldpd at both ends";
  const std::string heard =
      fmt::format("hears port {} of {}", Quoted(neighbor->port_id), Quoted(neighbor->system_name));
  if (SwitchHeard(model, *neighbor)) return heard + ", which does not hear this port";
  if (model.settings.locate_switch(neighbor->management_address)) {
    return heard + ", which is not an admitted switch; see the status";
  }
  return fmt::format("{}, whose management address {} is outside management_prefixes", heard,
                     Quoted(neighbor->management_address));
}

}  // namespace ualink
