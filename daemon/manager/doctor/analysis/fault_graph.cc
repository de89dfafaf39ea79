// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/fault_graph.h"

#include "daemon/fabric/model/conventions.h"

namespace ualink::doctor {

FaultGraph::FaultGraph(const Snapshot& snapshot) : snapshot_(snapshot) {
  size_t links = 0;
  for (const auto& [id, accelerator] : snapshot.accelerators) links += accelerator->links.size();
  links_.reserve(links);
  // Each link is a part, and it is rare for there to be as many others.
  parts_.reserve(2 * links);
  for (const auto& [id, accelerator] : snapshot.accelerators) {
    const bool shut_down = snapshot.nodes.at(accelerator->node)->shut_down;
    if (!accelerator->links.empty()) first_links_[id.value()] = links_.size();
    for (size_t port = 0; port < accelerator->links.size(); ++port) {
      const LinkView& view = accelerator->links[port];
      links_.push_back(
          {accelerator.get(), &view, static_cast<uint16_t>(port), view.drained || shut_down});
      std::optional<PartIndex> itself;
      AddLinkToPart(links_.size() - 1, Level::kLink, itself);
    }
  }

  std::map<uint16_t, std::optional<PartIndex>> stations;
  std::optional<PartIndex> accelerator;
  std::map<NodeSlot, std::optional<PartIndex>> nodes;
  std::map<SwitchPosition, std::optional<PartIndex>> switches;
  std::map<uint16_t, std::optional<PartIndex>> trays;
  std::map<std::pair<NodeSlot, uint16_t>, std::optional<PartIndex>> bundles;
  std::optional<PartIndex> domain;
  for (LinkIndex index = 0; index < links_.size(); ++index) {
    const GraphLink& link = links_[index];
    if (link.port == 0) {
      stations.clear();
      accelerator.reset();
    }
    AddLinkToPart(index, Level::kStation, stations[link.view->station]);
    AddLinkToPart(index, Level::kAccelerator, accelerator);
    AddLinkToPart(index, Level::kNode, nodes[link.accelerator->node]);
    AddLinkToPart(index, Level::kDomain, domain);
    if (const std::optional<SwitchPosition> far = link.view->far_switch) {
      AddLinkToPart(index, Level::kSwitch, switches[*far]);
      AddLinkToPart(index, Level::kTray, trays[far->tray]);
      AddLinkToPart(index, Level::kBundle, bundles[{link.accelerator->node, far->tray}]);
    }
  }
}

// Makes the part if it is new.
void FaultGraph::AddLinkToPart(LinkIndex link, Level level, std::optional<PartIndex>& part) {
  if (!part) {
    part = parts_.size();
    parts_.push_back({level});
  }
  parts_[*part].links.push_back(link);
  links_[link].parts[static_cast<size_t>(level)] = part;
}

std::optional<LinkIndex> FaultGraph::FindFarLink(LinkIndex near, AcceleratorId peer) const {
  const std::optional<PlaneId> plane = links_[near].view->plane;
  if (!plane || peer.value() >= kMaxAccelerators || !first_links_[peer.value()])
    return std::nullopt;
  const LinkIndex first = *first_links_[peer.value()];
  const std::vector<LinkView>& ports = links_[first].accelerator->links;
  // Accelerators are mostly cabled alike, so the search begins at the same port.
  for (size_t step = 0; step < ports.size(); ++step) {
    const size_t port = (links_[near].port + step) % ports.size();
    if (ports[port].plane == plane) return static_cast<LinkIndex>(first + port);
  }
  return std::nullopt;
}

const NodeView& FaultGraph::NodeOf(LinkIndex link) const {
  return *snapshot_.nodes.at(links_[link].accelerator->node);
}

const SwitchView* FaultGraph::SwitchOf(LinkIndex link) const {
  const std::optional<SwitchPosition> far = links_[link].view->far_switch;
  return far ? snapshot_.switches.at(*far).get() : nullptr;
}

NamedPart FaultGraph::Name(PartIndex part) const {
  const Level level = parts_[part].level;
  const LinkIndex first = parts_[part].links.front();
  const GraphLink& link = links_[first];
  switch (level) {
    case Level::kLink:
      return {level, fmt::format("{}/{}", link.accelerator->id, link.port)};
    case Level::kStation:
      return {level, fmt::format("{}/{}", link.accelerator->id, link.view->station)};
    case Level::kAccelerator:
      return {level, fmt::format("{}", link.accelerator->id)};
    case Level::kBundle:
      return {level,
              fmt::format("{}/{}", NodeOf(first).name, TrayName(link.view->far_switch->tray))};
    case Level::kNode:
      return {level, NodeOf(first).name};
    case Level::kSwitch:
      return {level, SwitchOf(first)->name};
    case Level::kTray:
      return {level, TrayName(link.view->far_switch->tray)};
    case Level::kDomain:
      break;
  }
  return {level, snapshot_.fabric.domain};
}

std::string FaultGraph::DescribeSwitchEnd(const SwitchEnd& end) const {
  const auto found = snapshot_.switches.find(end.position);
  const std::string name =
      found != snapshot_.switches.end() ? found->second->name : DefaultSwitchName(end.position);
  return end.port.empty() ? name : name + " " + end.port;
}

std::string FaultGraph::DescribeEnd(LinkIndex link, LinkSide side) const {
  const LinkView& view = *links_[link].view;
  return side == LinkSide::kNode ? NodeOf(link).name + " " + view.node_port
                                 : DescribeSwitchEnd({*view.far_switch, view.switch_port});
}

std::string FaultGraph::DescribeCable(LinkIndex link) const {
  const std::string near = DescribeEnd(link, LinkSide::kNode);
  return links_[link].view->far_switch ? near + " to " + DescribeEnd(link, LinkSide::kSwitch)
                                       : near;
}

}  // namespace ualink::doctor
