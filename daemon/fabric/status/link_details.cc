// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/status/link_details.h"

#include <algorithm>
#include <tuple>

#include "common/base/text.h"
#include "common/domain/planes.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/model/parts.h"

namespace ualink {
namespace {

std::string DescribeNeighbor(const Neighbor& heard) {
  return fmt::format("port {} of {}", Quoted(heard.port_id),
                     Quoted(heard.system_name.empty() ? heard.chassis_id : heard.system_name));
}

// What an end hears in place of the far one; empty if it hears that, or nothing.
template <typename Listener, typename Far>
std::string ExplainWrongNeighbor(const Model& model, const Listener& listener, const Far& far) {
  if (NeighborsOf(listener).empty() || FindNeighbor(listener, far)) return "";
  const LldpName name = NameOf(far);
  const Neighbor& heard = *std::ranges::max_element(
      NeighborsOf(listener), {}, [&](const Neighbor& one) { return Classify(model, one, name); });
  if (Classify(model, heard, name) != Sender::kFarDevice) {
    return fmt::format("hears {} in its place; check LLDP on {}", DescribeNeighbor(heard),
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
std::string ExplainWrongNeighbor(const Model& model, const Port& port) {
  if (!port.far || port.record->source != LinkSource::kLldp) return "";
  if (const std::string why = ExplainWrongNeighbor(model, port, *port.far); !why.empty()) {
    return "does not hear its switch port, and " + why;
  }
  const std::string why = ExplainWrongNeighbor(model, *port.far, port);
  return why.empty() ? "" : "is not heard by its switch port, which " + why;
}

std::string ExplainUnconfirmed(const Model& model, const Port& port, const Neighbor& neighbor) {
  const std::string heard = "hears " + DescribeNeighbor(neighbor);
  if (const SwitchPort* far = SwitchPortHeard(model, neighbor)) {
    if (HearsAnotherName(*far, port)) {
      return fmt::format("{}, which hears the name {}; LLDP must give the certificate's, {}", heard,
                         Quoted(FindNeighbor(*far, port)->system_name),
                         port.accelerator->node->record->name);
    }
    if (FindNeighbor(*far, port)) return heard + ", which also hears the port that it is linked to";
    const std::string why = ExplainWrongNeighbor(model, *far, port);
    return heard + ", which does not hear this port" + (why.empty() ? "" : ", and " + why);
  }
  if (SwitchHeard(model, neighbor)) {
    return heard + ", which has no such port; have its LLDP send interface names";
  }
  for (const auto& [position, device] : model.switches) {
    if (!HasSystemName(neighbor, device.record->name)) continue;
    return fmt::format("{} with the chassis ID {}, but that switch reports {}", heard,
                       Quoted(neighbor.chassis_id), Quoted(device.record->chassis_id));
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

std::string ExplainFault(const Port& port) {
  const char* fault = port.fault == LinkFault::kSilent  ? "passes nothing"
                      : port.fault == LinkFault::kLossy ? "loses frames"
                                                        : "has too small an MTU";
  if (port.last_path) return fmt::format("{}, but stays in use as a last path", fault);
  return port.excluded ? fmt::format("out of use, because it {}", fault) : fault;
}

}  // namespace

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
      if (port.drained && port.excluded)
        return WithReason("drained", DrainReason(model.drains, port.place()));
      if (port.fault != LinkFault::kNone) return ExplainFault(port);
      if (port.excluded) return "held down, because it flapped";
      if (port.record->source == LinkSource::kPlan)
        return "from a plan; no probe has crossed it yet";
      return ExplainWrongNeighbor(model, port);
    case LinkState::kDown:
      return "no carrier";
    case LinkState::kUnknown:
      return "neither end answers";
    case LinkState::kUnverified:
      break;
  }
  if (ExceedsLanes(port)) {
    return fmt::format("is past the limit of {} links from one accelerator to {}; move the cable",
                       kMaxLanes, port.far->owner->record->name);
  }
  if (port.far && !port.far->owner->connected()) {
    return fmt::format("has carrier, but {} does not answer", port.far->owner->record->name);
  }
  const Node& node = *port.accelerator->node;
  if (node.Lacks(kLldp)) {
    return "has carrier, but no LLDP, and no switch shows it; see `ualctl cabling assume`";
  }
  const Neighbor* neighbor = LikeliestNeighbor(model, port);
  if (!neighbor) return "has carrier, but hears no LLDP; check lldpd at both ends";
  return ExplainUnconfirmed(model, port, *neighbor);
}

std::vector<Explanation> WarnOfLinks(const Model& model, const Node& node) {
  std::vector<const Port*> unverified;
  std::vector<const Port*> misheard;
  for (const auto& [index, accelerator] : node.accelerators) {
    if (!accelerator->reported) continue;
    for (const Port& port : accelerator->ports) {
      if (port.state == LinkState::kUnverified) unverified.push_back(&port);
      if (port.state == LinkState::kUp && !port.excluded &&
          !ExplainWrongNeighbor(model, port).empty()) {
        misheard.push_back(&port);
      }
    }
  }
  std::vector<Explanation> warnings;
  const auto warn = [&](const std::vector<const Port*>& ports, const char* how) {
    if (ports.empty()) return;
    const Port& first = *ports.front();
    warnings.push_back(
        {ConditionCode::kUnverifiedLinks,
         fmt::format("has {} {}: {}/{} {}", Counted(ports.size(), "link"), how,
                     first.accelerator->id, first.place().port, ExplainLink(model, first))});
  };
  warn(unverified, "not up");
  warn(misheard, "up despite wrong LLDP");
  return warnings;
}

}  // namespace ualink
