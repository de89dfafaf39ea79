// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/assume_links.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/status_macros.h"
#include "common/domain/planes.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/plan/change.h"

namespace ualink {
namespace {

constexpr size_t kMaxCables = size_t{1} << 18;

using Ends = std::pair<std::string, std::string>;

// Plans are typed by hand, so letter case is ignored.
Ends LowerCase(const std::string& device, const std::string& port) {
  return {absl::AsciiStrToLower(device), absl::AsciiStrToLower(port)};
}

// Ports by the names of their device and their own.
struct PortIndex {
  explicit PortIndex(const Model& model) {
    for (const auto& [id, accelerator] : model.accelerators) {
      for (const Port& port : accelerator.ports) {
        of_nodes[LowerCase(accelerator.node->record->name, port.record->name)] = &port;
      }
    }
    for (const auto& [position, device] : model.switches) {
      for (const auto& [name, port] : device.ports)
        of_switches[LowerCase(device.record->name, name)] = &port;
    }
  }

  std::map<Ends, const Port*> of_nodes;
  std::map<Ends, const SwitchPort*> of_switches;
};

absl::Status BadCable(Reason reason, const AssumeLinks::Cable& cable, const std::string& why) {
  return Refuse(reason, fmt::format("the cable from {} of {} to {} of {}: {}",
                                    Quoted(cable.node_port), Quoted(cable.node),
                                    Quoted(cable.switch_port), Quoted(cable.switch_name), why));
}

using NewLinks = std::vector<std::pair<const Port*, const SwitchPort*>>;

absl::StatusOr<NewLinks> FindNewLinks(const Model& model, const AssumeLinks& request) {
  const PortIndex index(model);
  NewLinks links;
  std::set<const void*> used;
  for (const AssumeLinks::Cable& cable : request.cables) {
    const auto near = index.of_nodes.find(LowerCase(cable.node, cable.node_port));
    const auto far = index.of_switches.find(LowerCase(cable.switch_name, cable.switch_port));
    if (near == index.of_nodes.end() || far == index.of_switches.end()) {
      return BadCable(Reason::kNotFound, cable,
                      "one of its ends is unknown; start that agent, or list that switch in the "
                      "manager's file");
    }
    const Port* port = near->second;
    if (!used.insert(port).second || !used.insert(far->second).second) {
      return BadCable(Reason::kInvalidRequest, cable, "one of its ends has another; list it once");
    }
    if (!port->accelerator->node->Lacks(kLldp) || port->far == far->second) continue;
    for (const Port* known : {port, static_cast<const Port*>(far->second->far)}) {
      if (!known || !known->far || known->record->source == LinkSource::kPlan) continue;
      return BadCable(Reason::kPartInUse, cable,
                      fmt::format("link {}/{} is known to end at {} of {}; correct the plan, or "
                                  "unplug that link and forget it",
                                  known->accelerator->id, known->place().port,
                                  Quoted(known->far->seen.name), known->far->owner->record->name));
    }
    links.emplace_back(port, far->second);
  }
  return links;
}

std::optional<PlaneId> FreePlane(IntentChange& change, const Port& port, SwitchPosition position) {
  return FirstFreePlane(position, [&](PlaneId plane) {
    const auto has_it = [&](const Port& other) { return RecordIn(change, other).plane == plane; };
    return std::ranges::any_of(port.accelerator->ports, has_it);
  });
}

template <typename Visit>
void ForEachPort(Model& model, const IntentChange& change, Visit visit) {
  for (const auto& [slot, node] : change.nodes) {
    for (const AcceleratorRecord& record : node->accelerators) {
      std::vector<Port>& ports = model.accelerators.at(record.id).ports;
      for (size_t i = 0; i < ports.size(); ++i) visit(ports[i], record.ports[i]);
    }
  }
}

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const AssumeLinks& request) {
  if (request.cables.size() > kMaxCables) {
    return Refuse(Reason::kInvalidRequest, fmt::format("the plan has {} cables; give at most {}",
                                                       request.cables.size(), kMaxCables));
  }
  ASSIGN_OR_RETURN(NewLinks links, FindNewLinks(model, request));
  Plan plan{.relinks = true, .fabric = *model.fabric, .links = static_cast<uint32_t>(links.size())};
  if (links.empty()) return plan;
  for (const auto& [port, far] : links) {
    for (const Port* old : {port, static_cast<const Port*>(far->far)}) {
      if (old) RecordIn(plan.change, *old) = {old->record->name, old->record->station};
    }
  }
  // Lanes follow port order.
  std::ranges::sort(links, {}, [](const auto& link) { return link.first->place().port; });
  for (const auto& [port, far] : links) {
    const std::optional<PlaneId> plane = FreePlane(plan.change, *port, far->owner->position);
    if (!plane) {
      return Refuse(
          Reason::kInvalidRequest,
          fmt::format("accelerator {} would have more than {} links to {}; correct the plan",
                      port->accelerator->id, kMaxLanes, far->owner->record->name));
    }
    RecordIn(plan.change, *port) = {.name = port->record->name,
                                    .station = port->record->station,
                                    .plane = plane,
                                    .switch_port = far->seen.name,
                                    .source = LinkSource::kPlan};
  }
  plan.events.push_back(
      {.kind = EventKind::kLinksAssumed,
       .text = fmt::format("{} links are taken from a cabling plan", links.size())});
  return plan;
}

void ApplyAssumedLinks(Model& model, const IntentChange& change) {
  ForEachPort(model, change, [&](Port& port, const PortRecord& record) {
    if (port.record->source != LinkSource::kPlan) return;
    if (record.plane != port.record->plane || record.switch_port != port.far->seen.name)
      Unlink(model, port);
  });
  ForEachPort(model, change, [&](Port& port, const PortRecord& record) {
    if (port.far || !record.plane) return;
    Switch& device = model.switches.at(SwitchOf(*record.plane));
    Link(model, port, device.ports.at(record.switch_port), record.source);
    PortFields& saved = model.EditWithoutSaving(port);
    saved.plane = record.plane;
    saved.moved_from.reset();
    model.TouchGrants(*port.accelerator);
  });
}

void MarkProbed(Model& model, Port& port) {
  if (port.record->source != LinkSource::kPlan) return;
  model.Edit(port).source = LinkSource::kPlanAndPing;
  model.Touch(*port.accelerator);
}

}  // namespace ualink
