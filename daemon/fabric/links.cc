// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/links.h"

#include <algorithm>

#include "absl/strings/match.h"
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

// A port whose host has no LLDP may send some from its firmware, under names that nobody knows.
bool NamesAnotherKnownPort(const Model& model, const Neighbor* neighbor, const Port& port) {
  const auto node =
      neighbor ? model.nodes_by_chassis.find(neighbor->chassis_id) : model.nodes_by_chassis.end();
  if (node == model.nodes_by_chassis.end()) return false;
  for (const auto& [index, accelerator] : node->second->accelerators) {
    for (const Port& other : accelerator->ports) {
      if (&other != &port && other.seen.name == neighbor->port_id) return true;
    }
  }
  return false;
}

bool Contradicted(const Model& model, const Port& port) {
  if (port.source != LinkSource::kLldp)
    return NamesAnotherKnownPort(model, NeighborOf(*port.far), port);
  const Node& node = *port.accelerator->node;
  const SwitchRecord& device = port.far->owner->record;
  return NamesAnother(NeighborOf(*port.far), node.chassis_id, node.name, port.seen.name) ||
         NamesAnother(NeighborOf(port), device.chassis_id, device.name, port.far->seen.name);
}

// A node can claim any chassis ID and any neighbour, and so agree with a switch port that hears
// another node. Its name is the one thing that it cannot choose.
bool HearsAnotherName(const SwitchPort& listener, const Node& node) {
  const Neighbor* neighbor = NeighborOf(listener);
  if (!node.certified || !neighbor) return false;
  const std::string& heard = neighbor->system_name;
  return !absl::EqualsIgnoreCase(heard, node.name) &&
         !absl::EqualsIgnoreCase(heard.substr(0, heard.find('.')), node.name);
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
  if (port.far && Contradicted(model, port)) UnlinkMoved(model, port);
  const Neighbor* neighbor = NeighborOf(port);
  if (!neighbor || (port.far && port.far->owner->connected() && Hears(port, *port.far))) return;

  Switch* device = SwitchHeard(model, *neighbor);
  const Node& node = *port.accelerator->node;
  if (!device || !device->connected()) {
    return DialAnnounced(model, neighbor->management_address, node.slot);
  }
  const auto far = device->ports.find(neighbor->port_id);
  if (far == device->ports.end() || !Hears(far->second, port) ||
      HearsAnotherName(far->second, node))
    return;
  if (port.far) UnlinkMoved(model, port);
  if (far->second.far) UnlinkMoved(model, *far->second.far);
  Discover(model, port, far->second, LinkSource::kLldp);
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
    return Trusted(port) || Carries(*port.far) ? LinkState::kUp : LinkState::kUnverified;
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
  return FirstFreePlane(position, [&](PlaneId plane) {
    return std::ranges::any_of(accelerator.ports,
                               [&](const Port& port) { return port.plane == plane; });
  });
}

// Hardware that cannot take a new address under traffic gets back the one that it still has.
std::optional<PlaneId> HeldPlane(const Port& port) {
  const Accelerator& accelerator = *port.accelerator;
  const size_t index = port.place().port;
  if (!accelerator.node->Lacks(kLivePaths) || !accelerator.vpod || !accelerator.held ||
      index >= accelerator.held->ports.size()) {
    return std::nullopt;
  }
  const std::optional<PlaneId> plane = accelerator.held->ports[index].plane;
  const bool fits = plane && SwitchOf(*plane) == port.far->owner->position &&
                    std::ranges::count(accelerator.ports, plane, &Port::plane) == 0;
  return fits ? plane : std::nullopt;
}

// Lanes count from 0 without gaps, so that two accelerators on a switch always share one.
// Moves one link down, if there is a gap.
bool CloseGap(Accelerator& accelerator) {
  std::vector<Port*> ports;
  for (Port& port : accelerator.ports) {
    if (port.plane) ports.push_back(&port);
  }
  std::ranges::sort(ports, {}, [](const Port* port) { return port->plane->value(); });
  for (size_t first = 0, next = 0; first < ports.size(); first = next) {
    const SwitchPosition position = SwitchOf(*ports[first]->plane);
    while (next < ports.size() && SwitchOf(*ports[next]->plane) == position) ++next;
    Port& highest = *ports[next - 1];
    if (highest.plane == PlaneOf(position, static_cast<uint16_t>(next - first - 1))) continue;
    highest.plane = FreePlane(accelerator, position);
    return true;
  }
  return false;
}

void NotePlaneChange(Model& model, const Accelerator& accelerator) {
  model.unsaved.nodes.insert(accelerator.node->slot);
  model.TouchRoster(accelerator);
}

}  // namespace

void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  if (port.moved_from == SwitchEnd{far.owner->position, far.seen.name}) port.moved_from.reset();
  Link(model, port, far, source);
  model.discovery_deadline = model.now + model.settings.link_timeout;
}

void Link(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  port.source = source;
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
  port.source = LinkSource::kLldp;
  if (std::exchange(port.plane, std::nullopt)) NotePlaneChange(model, *port.accelerator);
}

void MatchLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) MatchLink(model, port);
}

void JudgeLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) {
    if (const LinkState state = StateOf(port); state != port.state) SetState(model, port, state);
    if (!HasCarrier(port) || port.source != LinkSource::kLldp ||
        port.accelerator->node->Lacks(kLldp) ||
        (port.far && Hears(port, *port.far) && Hears(*port.far, port))) {
      port.unheard_since.reset();
    } else if (!port.unheard_since) {
      port.unheard_since = model.now;
    }
  }
  // Unless a vPod needs them now, planes wait for all the links, so that they follow port order.
  if (accelerator.awaited_ports() > 0 && !accelerator.vpod) return;
  for (Port& port : accelerator.ports) {
    if (!port.far || port.plane) continue;
    port.plane = HeldPlane(port);
    if (!port.plane) port.plane = FreePlane(accelerator, port.far->owner->position);
    if (port.plane) NotePlaneChange(model, accelerator);
  }
  // A new lane is a new address, which would cut a link that works until the accelerator has it.
  const bool can_follow =
      accelerator.reported && !(accelerator.vpod && accelerator.node->Lacks(kLivePaths));
  while (can_follow && CloseGap(accelerator)) NotePlaneChange(model, accelerator);
}

bool HasCarrier(const Port& port) {
  return port.state == LinkState::kUp || port.state == LinkState::kUnverified;
}

bool Heard(const Port& port) { return Hears(port, *port.far) || Hears(*port.far, port); }

bool Trusted(const Port& port) {
  if (port.source == LinkSource::kLldp) return Heard(port);
  return port.far->owner->connected() && port.far->seen.carrier;
}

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
      if (port.withheld) return port.drained ? "drained" : "held down, because it flapped";
      return port.source == LinkSource::kPlan ? "from a plan; no probe has crossed it yet" : "";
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
  const Node& node = *port.accelerator->node;
  if (node.Lacks(kLldp)) {
    return "has carrier, but no LLDP, and no switch shows it; see `ualctl cabling assume`";
  }
  const Neighbor* neighbor = NeighborOf(port);
  if (!neighbor) return "has carrier, but hears no LLDP; check lldpd at both ends";
  const std::string heard =
      fmt::format("hears port {} of {}", Quoted(neighbor->port_id), Quoted(neighbor->system_name));
  if (const Switch* device = SwitchHeard(model, *neighbor)) {
    const auto far = device->ports.find(neighbor->port_id);
    if (far == device->ports.end() || !HearsAnotherName(far->second, node)) {
      return heard + ", which does not hear this port";
    }
    return fmt::format("{}, which hears the name {}; LLDP must give the certificate's, {}", heard,
                       Quoted(far->second.seen.neighbor->system_name), node.name);
  }
  if (model.settings.locate_switch(neighbor->management_address)) {
    return heard + ", which is not an admitted switch; see the status";
  }
  return fmt::format("{}, whose management address {} is outside management_prefixes", heard,
                     Quoted(neighbor->management_address));
}

}  // namespace ualink
