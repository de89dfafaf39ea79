// SPDX-License-Identifier: Apache-2.0
// Links that have no carrier or that flap, and nodes that keep losing power.
#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// A part that still flaps does so again within this time.
Duration FlapMemory(const DiagnosisContext& context) {
  return 5 * context.graph.snapshot().flap_window;
}

// Less often, it may be somebody at work on the node.
constexpr ptrdiff_t kOutagesUntilCycling = 4;

// In LinkMeasurement's terms. It takes at least four losses of carrier to reach it.
constexpr float kFlapsOfConcern = 3;

// The manager holds down only what a node reports, so without its agent the switch's count decides.
bool Flaps(const DiagnosisContext& context, LinkIndex link) {
  const LinkView& view = *context.graph.link(link).view;
  return view.held_down_until ||
         (!view.node_end.reported && context.measurements[link].flaps > kFlapsOfConcern) ||
         (view.hold_downs > 0 && context.now <= view.hold_ends + FlapMemory(context));
}

bool IsMissing(const FaultGraph& graph, LinkIndex link) {
  return !graph.link(link).accelerator->reported && graph.NodeOf(link).answers;
}

// Of a node or a switch, or for a tray its first.
const DeviceView& DeviceOf(const FaultGraph& graph, PartIndex part) {
  const LinkIndex link = graph.part(part).links.front();
  if (graph.part(part).level >= Level::kSwitch) return *graph.SwitchOf(link);
  return graph.NodeOf(link);
}

void AdviseOnDevice(Cause& cause, const DeviceView& device) {
  cause.evidence.push_back(device.name +
                           (device.answers ? " still counts as connected" : " does not answer"));
  cause.next_step = "check its power";
}

void Advise(const FaultGraph& graph, const Suspect& suspect, Cause& cause) {
  const LinkIndex first = suspect.failures.front().first;
  switch (graph.part(suspect.part).level) {
    case Level::kLink:
      cause.next_step = "reseat its cable, then replace it";
      break;
    case Level::kStation:
      cause.kind = Kind::kStationDown;
      cause.next_step = fmt::format("reseat its connector on {}", graph.NodeOf(first).name);
      break;
    case Level::kAccelerator:
      cause.kind = Kind::kAcceleratorDown;
      cause.next_step = fmt::format("read the kernel log of {}", graph.NodeOf(first).name);
      break;
    case Level::kBundle:
      cause.kind = Kind::kBundleDown;
      cause.next_step = "reseat it at both ends, then replace it";
      break;
    case Level::kNode:
      cause.kind = Kind::kNodeDown;
      AdviseOnDevice(cause, DeviceOf(graph, suspect.part));
      if (IsMissing(graph, first)) cause.next_step = "read its kernel log, and load the driver";
      break;
    case Level::kSwitch:
      cause.kind = Kind::kSwitchDown;
      AdviseOnDevice(cause, DeviceOf(graph, suspect.part));
      break;
    case Level::kTray:
    case Level::kDomain:
      cause.kind = Kind::kTrayDown;
      AdviseOnDevice(cause, DeviceOf(graph, suspect.part));
      break;
  }
}

void ReportOutage(DiagnosisContext& context, const Suspect& suspect) {
  const FaultGraph& graph = context.graph;
  const LinkIndex first = suspect.failures.front().first;
  const std::vector<LinkIndex>& links = graph.part(suspect.part).links;
  const auto down = std::ranges::count_if(
      links, [&](LinkIndex link) { return graph.link(link).view->state == LinkState::kDown; });
  Cause& cause = context.AddFinding(Kind::kLinkDown, suspect);
  cause.predicate = "is down";
  if (IsMissing(graph, first)) {
    cause.evidence.push_back(fmt::format("{} no longer lists accelerator {}",
                                         graph.NodeOf(first).name,
                                         graph.link(first).accelerator->id));
  } else {
    cause.evidence.push_back(
        links.size() == 1 ? "it has no carrier"
                          : fmt::format("{} of {} links have no carrier", down, links.size()));
  }
  Advise(graph, suspect, cause);
  context.MarkExplained(cause);
}

// Switches are found through their links, so one that was dead from the start has no record.
// These are the places that the other switches leave free.
std::vector<NamedPart> FindEmptyPlaces(const Snapshot& snapshot) {
  std::map<uint16_t, std::set<uint16_t>> trays;
  std::set<uint16_t> slots;
  for (const auto& [position, device] : snapshot.switches) {
    trays[position.tray].insert(position.slot);
    slots.insert(position.slot);
  }
  std::vector<NamedPart> places;
  for (uint16_t tray = 0; !trays.empty() && tray <= trays.rbegin()->first; ++tray) {
    if (!trays.contains(tray)) {
      places.push_back({Level::kTray, TrayName(tray)});
      continue;
    }
    for (uint16_t slot : slots) {
      if (trays[tray].contains(slot)) continue;
      places.push_back({Level::kSwitch, DefaultSwitchName({tray, slot})});
    }
  }
  return places;
}

void FindMissingSwitches(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  std::map<uint16_t, std::vector<LinkIndex>> dark_ports;
  std::set<uint16_t> live_ports;
  for (LinkIndex index = 0; index < graph.links().size(); ++index) {
    const GraphLink& link = graph.link(index);
    if (link.view->far_switch || link.view->node_end.carrier) {
      live_ports.insert(link.port);
    } else if (!context.Ignores(index) && link.view->state == LinkState::kDown) {
      dark_ports[link.port].push_back(index);
    }
  }
  Cause cause{.kind = Kind::kSwitchMissing,
              .parts = FindEmptyPlaces(graph.snapshot()),
              .predicate = "is missing",
              .next_step = "check that every tray is seated and has power"};
  std::vector<std::string> ports;
  for (const auto& [port, links] : dark_ports) {
    if (live_ports.contains(port) || links.size() < 2) continue;
    ports.push_back(std::to_string(port));
    cause.links.insert(cause.links.end(), links.begin(), links.end());
  }
  if (ports.empty()) return;
  cause.evidence.push_back(
      fmt::format("on every accelerator, no switch was ever seen at port {}", JoinWords(ports)));
  if (cause.parts.size() > 1) cause.predicate = "are missing";
  if (cause.parts.empty()) {
    cause.parts = {{Level::kDomain, graph.snapshot().fabric.domain}};
    cause.predicate = "lacks a switch or a tray";
  }
  context.MarkExplained(cause);
  context.causes.push_back(std::move(cause));
}

std::string AdviseOnFlapping(const FaultGraph& graph, PartIndex part) {
  const NamedPart named = graph.Name(part);
  // A bundle cannot be drained by its name.
  if (named.level == Level::kBundle) {
    return fmt::format("reseat or replace it, then run ualctl node undrain {}",
                       graph.NodeOf(graph.part(part).links.front()).name);
  }
  return fmt::format(
      "{}, then run ualctl {} undrain {}",
      named.level == Level::kLink ? "reseat or replace its cable" : "check its seating and power",
      NameOf(named.level), named.name);
}

}  // namespace

void FindPowerCycling(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  for (PartIndex part = 0; part < graph.parts().size(); ++part) {
    if (graph.part(part).level != Level::kNode) continue;
    const NodeView& node = graph.NodeOf(graph.part(part).links.front());
    const auto outages = std::ranges::count_if(
        node.outages, [&](Time time) { return context.now <= time + FlapMemory(context); });
    if (outages < kOutagesUntilCycling || node.drained || node.shut_down) continue;
    const auto ago = [&](Time time) {
      return std::chrono::floor<std::chrono::seconds>(context.now - time).count();
    };
    Cause& cause = context.AddFinding(Kind::kPowerCycling, {part});
    cause.predicate = "keeps losing power";
    cause.evidence = {fmt::format("all its links went down {} times, between {} and {} s ago",
                                  outages, ago(node.outages.end()[-outages]),
                                  ago(node.outages.back()))};
    cause.next_step = "drain it, and check its power supplies and its event log";
    // A link that has lost carrier far more often than the node's others has a fault of its own.
    const auto flaps = [&](LinkIndex link) { return context.measurements[link].flaps; };
    std::vector<LinkIndex> links = cause.links;
    const auto median = links.begin() + std::ssize(links) / 2;
    std::ranges::nth_element(links, median, {}, flaps);
    for (LinkIndex link : links) {
      const bool flaps_with_node =
          Flaps(context, link) && flaps(link) < flaps(*median) + kFlapsOfConcern / 2;
      if (node.link_count.up == 0 || flaps_with_node) context.explained[link] = true;
    }
  }
}

void FindFlapping(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  Symptom symptom{.may_suspect = [](Level level) { return level != Level::kDomain; }};
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (!Flaps(context, link)) {
      symptom.cleared.push_back(link);
    } else if (!context.Ignores(link)) {
      symptom.Fail(link);
    }
  }
  for (Suspect& suspect : GreedySetCover(graph, symptom)) {
    suspect.alternative.reset();
    const LinkView& example = *graph.link(suspect.failures.front().first).view;
    Cause& cause = context.AddFinding(Kind::kFlapping, suspect);
    cause.predicate = "flaps";
    cause.evidence.push_back(fmt::format("it keeps losing carrier, and was held down {}",
                                         Counted(example.hold_downs, "time")));
    if (example.held_down_until) {
      const auto left =
          std::chrono::ceil<std::chrono::seconds>(*example.held_down_until - context.now);
      cause.evidence.push_back(
          fmt::format("it is out of use for {} s more", std::max<int64_t>(left.count(), 0)));
    }
    cause.next_step = AdviseOnFlapping(graph, suspect.part);
    context.MarkExplained(cause);
  }
}

void FindOutages(DiagnosisContext& context) {
  FindMissingSwitches(context);
  const FaultGraph& graph = context.graph;
  Symptom symptom;
  bool a_node_answers = false;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    const LinkState state = graph.link(link).view->state;
    a_node_answers |= graph.link(link).accelerator->reported;
    if (state == LinkState::kDown || IsMissing(graph, link)) {
      if (!context.Ignores(link)) symptom.Fail(link);
    } else if (state != LinkState::kUnknown) {
      symptom.cleared.push_back(link);
    }
  }
  // Without any node, it is the switches that tell of the outage, so they are alive.
  symptom.may_suspect = [&](Level level) {
    return level <= (a_node_answers ? Level::kTray : Level::kNode);
  };
  for (const Suspect& suspect : GreedySetCover(graph, symptom)) ReportOutage(context, suspect);
}

}  // namespace ualink::doctor
