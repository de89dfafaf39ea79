// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/links.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "absl/strings/match.h"
#include "common/base/text.h"
#include "common/domain/lldp_ids.h"
#include "common/domain/planes.h"
#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/sync/desired.h"

namespace ualink {
namespace {

// Lets a switch report its side of a burst before its silence counts.
constexpr Duration kProbeDelay = std::chrono::seconds(2);

// A neighbour remembered from before a loss of carrier or of contact proves nothing.
std::span<const Neighbor> NeighborsOf(const Port& port) {
  if (!port.accelerator->reported || !port.seen.carrier) return {};
  return port.seen.neighbors;
}

std::span<const Neighbor> NeighborsOf(const SwitchPort& port) {
  if (!port.owner->connected() || !port.seen.carrier) return {};
  return port.seen.neighbors;
}

// What a port should call itself in LLDP.
struct LldpName {
  const std::string& chassis_id;
  const std::string& port_id;
  const std::string& system_name;
};

LldpName NameOf(const Port& port) {
  return {port.accelerator->node->chassis_id, port.seen.name, port.accelerator->node->name};
}

LldpName NameOf(const SwitchPort& port) {
  return {port.owner->record.chassis_id, port.seen.name, port.owner->record.name};
}

// Null if the listener does not hear that port.
template <typename Listener, typename Far>
const Neighbor* FindNeighbor(const Listener& listener, const Far& far) {
  const LldpName name = NameOf(far);
  for (const Neighbor& heard : NeighborsOf(listener)) {
    if (heard.port_id == name.port_id && heard.chassis_id == name.chassis_id) return &heard;
  }
  return nullptr;
}

bool HearEachOther(const Port& port, const SwitchPort& far) {
  return FindNeighbor(port, far) != nullptr && FindNeighbor(far, port) != nullptr;
}

bool HasSystemName(const Neighbor& neighbor, const std::string& name) {
  const std::string& heard = neighbor.system_name;
  return absl::EqualsIgnoreCase(heard, name) ||
         absl::EqualsIgnoreCase(heard.substr(0, heard.find('.')), name);
}

Switch* SwitchHeard(const Model& model, const Neighbor& neighbor) {
  const auto found = model.switches_by_chassis.find(neighbor.chassis_id);
  return found == model.switches_by_chassis.end() ? nullptr : found->second;
}

SwitchPort* SwitchPortHeard(const Model& model, const Neighbor& neighbor) {
  Switch* device = SwitchHeard(model, neighbor);
  if (!device) return nullptr;
  const auto found = device->ports.find(neighbor.port_id);
  return found == device->ports.end() ? nullptr : &found->second;
}

bool IsKnownPort(const Model& model, const Neighbor& neighbor) {
  const auto node = model.nodes_by_chassis.find(neighbor.chassis_id);
  if (node == model.nodes_by_chassis.end()) return SwitchPortHeard(model, neighbor) != nullptr;
  for (const auto& [index, accelerator] : node->second->accelerators) {
    for (const Port& port : accelerator->ports) {
      if (port.seen.name == neighbor.port_id) return true;
    }
  }
  return false;
}

// What an end of a link hears. Of several senders, the one that is listed last here counts.
enum class Sender {
  kNobody,
  kFirmware,     // An unknown device that gives a MAC address as its port ID.
  kStranger,     // Any other unknown port.
  kFarDevice,    // The right device, with a MAC address as its port ID or with a new chassis ID.
  kAnotherPort,  // One that we know.
  kFarEnd,
};

Sender Classify(const Model& model, const Neighbor& heard, const LldpName& far) {
  const bool same_chassis = heard.chassis_id == far.chassis_id;
  const bool same_port = heard.port_id == far.port_id;
  if (same_chassis && same_port) return Sender::kFarEnd;
  if (IsKnownPort(model, heard)) return Sender::kAnotherPort;
  const bool unnamed = IsMacId(heard.port_id);
  if ((same_port || unnamed) && (same_chassis || HasSystemName(heard, far.system_name))) {
    return Sender::kFarDevice;
  }
  return unnamed ? Sender::kFirmware : Sender::kStranger;
}

template <typename Listener>
Sender HeardAt(const Model& model, const Listener& listener) {
  Sender sender = Sender::kNobody;
  for (const Neighbor& heard : NeighborsOf(listener)) {
    sender = std::max(sender, Classify(model, heard, NameOf(*listener.far)));
  }
  return sender;
}

enum class Verdict { kKeep, kInDoubt, kMoved };

Verdict ReviewLink(const Model& model, const Port& port) {
  using enum Sender;
  const Sender at_switch = HeardAt(model, *port.far);
  if (at_switch == kAnotherPort) return Verdict::kMoved;
  // A port whose host has no LLDP may send some from its firmware, under names that nobody knows.
  if (port.source != LinkSource::kLldp) return Verdict::kKeep;
  const Sender at_node = HeardAt(model, port);
  if (at_node == kAnotherPort) return Verdict::kMoved;
  if (port.continuity == Continuity::kSteady) return Verdict::kKeep;

  // The cable may have been moved, unless an end hears the other. A node can lie about that, so its
  // word does not count against a stranger. After a start, both ends get time to report.
  if (at_switch == kStranger) return Verdict::kMoved;
  if (std::max(at_node, at_switch) >= kFarDevice || port.far->owner->contact == Contact::kAwaited ||
      port.accelerator->node->contact == Contact::kAwaited) {
    return Verdict::kKeep;
  }
  if (at_node == kStranger) return Verdict::kMoved;
  const bool only_firmware = at_node == kFirmware || at_switch == kFirmware;
  return only_firmware && port.continuity == Continuity::kBroken ? Verdict::kInDoubt
                                                                 : Verdict::kKeep;
}

// A node can claim any chassis ID and any neighbour, and so agree with a switch port that hears
// another node. Its name is the one thing that it cannot choose.
bool HearsAnotherName(const SwitchPort& listener, const Port& port) {
  const Node& node = *port.accelerator->node;
  const Neighbor* heard = FindNeighbor(listener, port);
  return node.certified && heard && !HasSystemName(*heard, node.name);
}

// Whether this end keeps its link against another port that it hears. After a loss of carrier, its
// word alone is not enough: some switches remember a neighbour that has been unplugged.
template <typename End>
bool KeepsItsLink(const End& end, const Port* link) {
  return end.far && FindNeighbor(end, *end.far) &&
         (link->continuity == Continuity::kSteady || HearEachOther(*link, *link->far));
}

void UnlinkMoved(Model& model, Port& port) {
  if (!port.moved_from) port.moved_from = {port.far->owner->position, port.far->seen.name};
  GatherLink(model, EventKind::kLinksMoved, port);
  Unlink(model, port);
}

void MatchNeighbor(Model& model, Port& port, const Neighbor& neighbor) {
  const Switch* device = SwitchHeard(model, neighbor);
  if (!device || !device->connected()) {
    if (neighbor.management_address.empty()) return;
    return DialAnnounced(model, neighbor.management_address, port.accelerator->node->slot);
  }
  SwitchPort* far = SwitchPortHeard(model, neighbor);
  if (!far || far == port.far || !Hears(*far, port) || HearsAnotherName(*far, port) ||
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
  if (verdict == Verdict::kInDoubt) Unlink(model, port);
  for (const Neighbor& neighbor : NeighborsOf(port)) MatchNeighbor(model, port, neighbor);
}

// Whatever it calls itself, a frame from the far side shows that this direction works.
template <typename End>
bool HearsFarSide(const End& end) {
  return end.far && !NeighborsOf(end).empty();
}

// One end hears the other, which hears at least the firmware that may be hiding the first.
bool IsConfirmed(const Model& model, const Port& port) {
  return Heard(port) && HearsFarSide(port) && HearsFarSide(*port.far) &&
         HeardAt(model, port) != Sender::kStranger;
}

std::optional<PlaneId> FreePlane(const Accelerator& accelerator, SwitchPosition position) {
  return FirstFreePlane(position, [&](PlaneId plane) {
    return std::ranges::any_of(accelerator.ports,
                               [&](const Port& port) { return port.plane == plane; });
  });
}

bool ExceedsLanes(const Port& port) {
  return port.far && !port.plane && !FreePlane(*port.accelerator, port.far->owner->position);
}

LinkState StateOf(const Port& port) {
  const bool node_tells = port.accelerator->reported;
  const bool switch_tells = port.far && port.far->owner->connected();
  if (!node_tells && !switch_tells) return LinkState::kUnknown;
  if ((node_tells && !port.seen.carrier) || (switch_tells && !port.far->seen.carrier)) {
    return LinkState::kDown;
  }
  if (!port.far || ExceedsLanes(port)) return LinkState::kUnverified;
  if (switch_tells) {
    return Trusted(port) || Carries(*port.far) ? LinkState::kUp : LinkState::kUnverified;
  }
  // A silent switch is trusted to go on as it was, but not to have come back with its tables.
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

void CopyReport(const PortReport& report, PortReport& seen) {
  std::string name = std::move(seen.name);
  seen = report;
  seen.name = std::move(name);
  for (Neighbor& heard : seen.neighbors) heard.chassis_id = CanonicalChassisId(heard.chassis_id);
}

std::string Describe(const Neighbor& heard) {
  return fmt::format("port {} of {}", Quoted(heard.port_id),
                     Quoted(heard.system_name.empty() ? heard.chassis_id : heard.system_name));
}

// What an end hears in place of the far one; empty if it hears that, or nothing.
template <typename Listener, typename Far>
std::string ExplainMishearing(const Model& model, const Listener& listener, const Far& far) {
  if (NeighborsOf(listener).empty() || FindNeighbor(listener, far)) return "";
  const LldpName name = NameOf(far);
  const Neighbor& heard = *std::ranges::max_element(
      NeighborsOf(listener), {}, [&](const Neighbor& one) { return Classify(model, one, name); });
  if (Classify(model, heard, name) != Sender::kFarDevice) {
    return fmt::format("hears {} in its place; check LLDP on {}", Describe(heard),
                       name.system_name);
  }
  if (heard.port_id == name.port_id) {
    return fmt::format("hears the chassis ID {}, but {} reports {}", Quoted(heard.chassis_id),
                       name.system_name, Quoted(name.chassis_id));
  }
  return fmt::format("hears a MAC address as the port ID; have LLDP on {} send interface names",
                     name.system_name);
}

// Of a link that is kept although an end hears something else.
std::string ExplainMishearing(const Model& model, const Port& port) {
  if (!port.far || port.source != LinkSource::kLldp) return "";
  if (const std::string why = ExplainMishearing(model, port, *port.far); !why.empty()) {
    return "does not hear its switch port, and " + why;
  }
  const std::string why = ExplainMishearing(model, *port.far, port);
  return why.empty() ? "" : "is not heard by its switch port, which " + why;
}

std::string ExplainUnconfirmed(const Model& model, const Port& port, const Neighbor& neighbor) {
  const std::string heard = "hears " + Describe(neighbor);
  if (const SwitchPort* far = SwitchPortHeard(model, neighbor)) {
    if (HearsAnotherName(*far, port)) {
      return fmt::format("{}, which hears the name {}; LLDP must give the certificate's, {}", heard,
                         Quoted(FindNeighbor(*far, port)->system_name),
                         port.accelerator->node->name);
    }
    if (Hears(*far, port)) return heard + ", which also hears the port that it is linked to";
    const std::string why = ExplainMishearing(model, *far, port);
    return heard + ", which does not hear this port" + (why.empty() ? "" : ", and " + why);
  }
  if (SwitchHeard(model, neighbor)) {
    return heard + ", which has no such port; have its LLDP send interface names";
  }
  for (const auto& [position, device] : model.switches) {
    if (!HasSystemName(neighbor, device.record.name)) continue;
    return fmt::format("{} with the chassis ID {}, but that switch reports {}", heard,
                       Quoted(neighbor.chassis_id), Quoted(device.record.chassis_id));
  }
  if (neighbor.management_address.empty()) {
    return heard + ", which is no known switch and gives no management address; check its LLDP";
  }
  if (model.settings.locate_switch(neighbor.management_address)) {
    return heard + ", which is not an admitted switch; see the status";
  }
  return fmt::format("{}, whose management address {} is outside management_prefixes", heard,
                     Quoted(neighbor.management_address));
}

}  // namespace

// A loss of carrier is noted here, because it may be over before the next step.
void TakePortReport(Port& port, const PortReport& report) {
  CopyReport(report, port.seen);
  if (!report.carrier) port.continuity = Continuity::kBroken;
}

void TakePortReport(SwitchPort& port, const PortReport& report) {
  CopyReport(report, port.seen);
  if (!report.carrier && port.far) port.far->continuity = Continuity::kBroken;
}

void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  if (port.moved_from == SwitchEnd{far.owner->position, far.seen.name}) port.moved_from.reset();
  Link(model, port, far, source);
  if (HearEachOther(port, far)) port.continuity = Continuity::kSteady;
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
  port.continuity = Continuity::kUnknown;
  port.source = LinkSource::kLldp;
  if (std::exchange(port.plane, std::nullopt)) NotePlaneChange(model, *port.accelerator);
}

void MatchLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) MatchLink(model, port);
}

void JudgeLinks(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) {
    UpdateState(model, port);
    if (!HasCarrier(port)) {
      port.continuity = port.state == LinkState::kDown ? Continuity::kBroken : Continuity::kUnknown;
    }
    if (port.far && port.continuity != Continuity::kSteady && IsConfirmed(model, port))
      port.continuity = Continuity::kSteady;
    if (!HasCarrier(port) || port.source != LinkSource::kLldp ||
        port.accelerator->node->Lacks(kLldp) || (HearsFarSide(port) && HearsFarSide(*port.far))) {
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
    UpdateState(model, port);  // There may have been no lane left.
  }
  // A new lane is a new address, which would cut a link that works until the accelerator has it.
  const bool can_follow =
      accelerator.reported && !(accelerator.vpod && accelerator.node->Lacks(kLivePaths));
  while (can_follow && CloseGap(accelerator)) NotePlaneChange(model, accelerator);
}

bool HasCarrier(const Port& port) {
  return port.state == LinkState::kUp || port.state == LinkState::kUnverified;
}

bool Hears(const SwitchPort& listener, const Port& port) {
  return FindNeighbor(listener, port) != nullptr;
}

bool Heard(const Port& port) {
  return FindNeighbor(port, *port.far) != nullptr || Hears(*port.far, port);
}

bool Trusted(const Port& port) {
  if (port.source != LinkSource::kLldp) {
    return port.far->owner->connected() && port.far->seen.carrier;
  }
  return Heard(port) || (port.continuity == Continuity::kSteady &&
                         (HearsFarSide(port) || HearsFarSide(*port.far)));
}

EndView EndOf(const Port& port) {
  return {port.accelerator->reported, port.seen.carrier, HearsFarSide(port), port.seen.speed_mbps,
          port.seen.mtu};
}

EndView EndOf(const SwitchPort& port) {
  return {port.owner->connected(), port.seen.carrier, HearsFarSide(port), port.seen.speed_mbps,
          port.seen.mtu};
}

const Neighbor* LikeliestNeighbor(const Model& model, const Port& port) {
  if (NeighborsOf(port).empty()) return nullptr;
  return &*std::ranges::max_element(NeighborsOf(port), {}, [&](const Neighbor& heard) {
    return std::tuple(SwitchPortHeard(model, heard) != nullptr,
                      SwitchHeard(model, heard) != nullptr, !heard.management_address.empty());
  });
}

std::string ExplainLink(const Model& model, const Port& port) {
  switch (port.state) {
    case LinkState::kUp:
      if (port.withheld) return port.drained ? "drained" : "held down, because it flapped";
      if (port.source == LinkSource::kPlan) return "from a plan; no probe has crossed it yet";
      return ExplainMishearing(model, port);
    case LinkState::kDown:
      return "no carrier";
    case LinkState::kUnknown:
      return "neither end answers";
    case LinkState::kUnverified:
      break;
  }
  if (ExceedsLanes(port)) {
    return fmt::format("is past the limit of {} links from one accelerator to {}; move the cable",
                       kMaxLanes, port.far->owner->record.name);
  }
  if (port.far && !port.far->owner->connected()) {
    return fmt::format("has carrier, but {} does not answer", port.far->owner->record.name);
  }
  const Node& node = *port.accelerator->node;
  if (node.Lacks(kLldp)) {
    return "has carrier, but no LLDP, and no switch shows it; see `ualctl cabling assume`";
  }
  const Neighbor* neighbor = LikeliestNeighbor(model, port);
  if (!neighbor) return "has carrier, but hears no LLDP; check lldpd at both ends";
  return ExplainUnconfirmed(model, port, *neighbor);
}

std::vector<std::string> WarnOfLinks(const Model& model, const Node& node) {
  std::vector<const Port*> unverified;
  std::vector<const Port*> misheard;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (!accelerator->reported) continue;
    for (const Port& port : accelerator->ports) {
      if (port.state == LinkState::kUnverified) unverified.push_back(&port);
      if (port.state == LinkState::kUp && !port.withheld &&
          !ExplainMishearing(model, port).empty()) {
        misheard.push_back(&port);
      }
    }
  }
  std::vector<std::string> warnings;
  const auto warn = [&](const std::vector<const Port*>& ports, const char* how) {
    if (ports.empty()) return;
    const Port& first = *ports.front();
    warnings.push_back(fmt::format("has {} link{} {}: {}/{} {}", ports.size(),
                                   ports.size() == 1 ? "" : "s", how, first.accelerator->id,
                                   first.place().port, ExplainLink(model, first)));
  };
  warn(unverified, "not up");
  warn(misheard, "up despite wrong LLDP");
  return warnings;
}

}  // namespace ualink
