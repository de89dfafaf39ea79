// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/event_coalescer.h"

#include <algorithm>

#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/fabric/model/parts.h"

namespace ualink {
namespace {

constexpr Duration kQuietPeriod = std::chrono::seconds(2);
constexpr Duration kMaxFlushDelay = std::chrono::seconds(10);

using Ports = std::vector<const Port*>;

void DelayFlush(Model& model) {
  EventCoalescer& coalescer = model.coalescer;
  if (coalescer.deadline == kNever) coalescer.began = model.now;
  coalescer.deadline =
      model.After(std::min(kQuietPeriod, coalescer.began + kMaxFlushDelay - model.now));
}

LinkCount CountLinks(const Node& node) {
  LinkCount count;
  for (const auto& [index, accelerator] : node.accelerators) {
    for (const Port& port : accelerator->ports) count.Add(port.state);
  }
  return count;
}

// The nodes, or the switches, on which all links have changed that were not down already.
std::set<PartId> FindFullyAffected(const Model& model, const Ports& ports, PartKind kind) {
  std::map<PartId, LinkCount> changed;
  for (const Port* port : ports) {
    if (const std::optional<PartId> part = port->place().Part(kind))
      changed[*part].Add(port->state);
  }
  std::set<PartId> whole;
  for (const auto& [part, count] : changed) {
    const LinkCount all = kind == PartKind::kNode
                              ? CountLinks(model.nodes.at(NodeSlot(part.major)))
                              : model.switches.at({part.major, part.minor}).link_count;
    const bool rest_is_down = count.total - count.down == all.total - all.down - all.unknown;
    if (count.total > 1 && rest_is_down) whole.insert(part);
  }
  return whole;
}

// If all switches of a tray are among the parts, the tray is named in their place.
std::vector<std::string> NameParts(const Model& model, const std::set<PartId>& parts,
                                   Event& event) {
  std::set<uint16_t> partial_trays;
  for (const auto& [position, device] : model.switches) {
    if (!parts.contains(PartId::Of(position))) partial_trays.insert(position.tray);
  }
  std::vector<std::string> names;
  for (const PartId part : parts) {
    if (part.kind == PartKind::kNode) {
      names.push_back(event.nodes.emplace_back(model.nodes.at(NodeSlot(part.major)).record->name));
      continue;
    }
    const std::string tray = TrayName(part.major);
    event.switches.push_back(model.switches.at({part.major, part.minor}).record->name);
    if (event.trays.empty() || event.trays.back() != tray) event.trays.push_back(tray);
    const std::string name = partial_trays.contains(part.major) ? event.switches.back() : tray;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

Event BeginEvent(EventKind kind, const Ports& ports) {
  std::set<std::string> vpods;
  for (const Port* port : ports) {
    if (const Vpod* vpod = port->accelerator->vpod) vpods.insert(vpod->record->name);
  }
  const auto planned = [](const Port* port) {
    return port->drained || port->accelerator->node->record->shut_down;
  };
  const bool good = kind == EventKind::kLinksUp || kind == EventKind::kLinksReleased;
  return {.kind = kind,
          .bad = !good && !std::ranges::all_of(ports, planned),
          .vpods = {vpods.begin(), vpods.end()}};
}

void ReportSingleLinks(Model& model, EventKind kind, const Ports& ports, const char* what) {
  Event event = BeginEvent(kind, ports);
  std::set<AcceleratorId> accelerators;
  std::set<std::string> nodes;
  std::set<std::string> switches;
  for (const Port* port : ports) {
    accelerators.insert(port->accelerator->id);
    nodes.insert(port->accelerator->node->record->name);
    if (port->far) switches.insert(port->far->owner->record->name);
    if (event.links.size() == kMaxLinksNamed) continue;
    event.links.push_back(fmt::format("{}/{}", port->accelerator->id, port->place().port));
  }
  event.accelerators.assign(accelerators.begin(), accelerators.end());
  event.nodes.assign(nodes.begin(), nodes.end());
  event.switches.assign(switches.begin(), switches.end());
  const std::string more = ports.size() > 1 ? fmt::format(" and {} more", ports.size() - 1) : "";
  event.text = fmt::format("link {}{} {}", event.links[0], more, what);
  model.Report(std::move(event));
}

void ReportLinks(Model& model, EventKind kind, const char* what) {
  Ports ports = PortsOfLinks(model, model.coalescer.links[kind]);
  while (!ports.empty()) {
    // When both would explain it, as in a rack that is mostly down, the fewer parts are likelier.
    const std::set<PartId> switches = FindFullyAffected(model, ports, PartKind::kSwitch);
    const std::set<PartId> nodes = FindFullyAffected(model, ports, PartKind::kNode);
    const bool by_node = !nodes.empty() && (switches.empty() || nodes.size() < switches.size());
    const std::set<PartId>& parts = by_node ? nodes : switches;
    if (parts.empty()) return ReportSingleLinks(model, kind, ports, what);

    const auto rest = std::ranges::stable_partition(ports, [&](const Port* port) {
      const std::optional<PartId> part = port->place().Part(parts.begin()->kind);
      return part && parts.contains(*part);
    });
    const Ports whole(ports.begin(), rest.begin());
    Event event = BeginEvent(kind, whole);
    event.text = fmt::format("all {} links of {} {}", whole.size(),
                             fmt::join(NameParts(model, parts, event), ", "), what);
    model.Report(std::move(event));
    ports.erase(ports.begin(), rest.begin());
  }
}

// `explained`: a shutdown notice or an event about its links has already reported the loss.
void ReportContact(Model& model, Event event, const std::string& name, Contact contact,
                   bool explained, const std::string& why_lost, bool& reported_lost) {
  if (contact == Contact::kLost && !explained && !std::exchange(reported_lost, true)) {
    event.kind = EventKind::kDeviceUnreachable;
    event.bad = true;
    event.text = fmt::format("{} is unreachable: {}", name, why_lost);
    model.Report(std::move(event));
  } else if (contact == Contact::kConnected && std::exchange(reported_lost, false)) {
    event.kind = EventKind::kDeviceReturned;
    event.text = name + " answers again";
    model.Report(std::move(event));
  }
}

void ReportDevice(Model& model, PartId part) {
  Event event{.vpods = VpodsOn(model, part)};
  if (part.kind == PartKind::kNode) {
    const auto found = model.nodes.find(NodeSlot(part.major));
    if (found == model.nodes.end()) return;
    Node& node = found->second;
    event.nodes = {node.record->name};
    const bool explained = node.record->shut_down || CountLinks(node).health() == Health::kDown;
    ReportContact(model, std::move(event), node.record->name, node.contact, explained,
                  node.WhyDisconnected().Text(), node.reported_lost);
  } else if (const auto found = model.switches.find({part.major, part.minor});
             found != model.switches.end()) {
    Switch& device = found->second;
    event.switches = {device.record->name};
    event.trays = {TrayName(part.major)};
    ReportContact(model, std::move(event), device.record->name, device.contact,
                  device.link_count.health() == Health::kDown, device.why_lost,
                  device.reported_lost);
  }
}

}  // namespace

void QueueLinkEvent(Model& model, EventKind kind, const Port& port) {
  model.coalescer.links[kind].insert(*port.place().Part(PartKind::kLink));
  DelayFlush(model);
}

void QueueCarrierEvent(Model& model, const Port& port) {
  size_t earlier = 0;
  for (EventKind kind : {EventKind::kLinksDown, EventKind::kLinksFlapped, EventKind::kLinksUp}) {
    earlier += model.coalescer.links[kind].erase(*port.place().Part(PartKind::kLink));
  }
  const EventKind up = earlier > 0 ? EventKind::kLinksFlapped : EventKind::kLinksUp;
  QueueLinkEvent(model, port.was_down ? EventKind::kLinksDown : up, port);
  // A device that stays unreachable after its links return needs an event of its own.
  const Node& node = *port.accelerator->node;
  if (node.contact == Contact::kLost) QueueDeviceEvent(model, PartId::Of(node.slot));
  const Switch& device = *port.far->owner;
  if (device.contact == Contact::kLost) QueueDeviceEvent(model, PartId::Of(device.position));
}

void QueueDeviceEvent(Model& model, PartId device) {
  model.coalescer.devices.insert(device);
  DelayFlush(model);
}

void FlushCoalescedEvents(Model& model) {
  if (!model.Due(model.coalescer.deadline)) return;
  ReportLinks(model, EventKind::kLinksDown, "lost carrier");
  ReportLinks(model, EventKind::kLinksFlapped, "lost carrier and regained it");
  ReportLinks(model, EventKind::kLinksUp, "gained carrier");
  ReportLinks(model, EventKind::kLinksMoved, "changed switch port: a cable was moved");
  ReportLinks(
      model, EventKind::kLinksHeldDown,
      model.settings.observe_only ? "flapped" : "flapped, and will be held down for a while");
  ReportLinks(model, EventKind::kLinksReleased, "stopped flapping, and may be used again");
  for (const PartId device : model.coalescer.devices) ReportDevice(model, device);
  model.coalescer = {};
  for (auto& [id, vpod] : model.vpods) {
    if (std::exchange(vpod.last_reported.awaits_burst, false)) model.Touch(vpod);
  }
}

}  // namespace ualink
