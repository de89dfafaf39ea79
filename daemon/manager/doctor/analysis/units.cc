// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/units.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"

namespace ualink::doctor {
namespace {

constexpr size_t kMostUnits = 64;

// Returns whether it has a serial number. Both plugs of a copper cable have the same.
bool AddUnit(PartIdentity identity, const std::string& place, std::vector<Unit>& units) {
  if (identity.serial.empty()) return false;
  if (units.size() < kMostUnits && std::ranges::count(units, identity, &Unit::identity) == 0)
    units.push_back({std::move(identity), Printable(place)});
  return true;
}

void AddUnitsOfLink(const DiagnosisContext& context, LinkIndex index, Level level,
                    std::vector<Unit>& units) {
  const FaultGraph& graph = context.graph;
  const GraphLink& link = graph.link(index);
  const auto add_device = [&](PartId part, const std::string& place) {
    return AddUnit(context.inventory.Device(part), place, units);
  };
  if (level == Level::kLink || level == Level::kStation || level == Level::kBundle) {
    for (const LinkSide side : kLinkSides) {
      if (side == LinkSide::kSwitch && !link.view->far_switch) continue;
      AddUnit(context.inventory.Module(link.id(), side), graph.DescribeEnd(index, side), units);
    }
  } else if (level == Level::kSwitch || level == Level::kTray) {
    add_device(PartId::Of(*link.view->far_switch), graph.SwitchOf(index)->name);
  } else if (const AcceleratorId id = link.accelerator->id;
             level == Level::kNode ||
             !add_device(PartId::Of(id), fmt::format("accelerator {}", id))) {
    add_device(PartId::Of(link.accelerator->node), graph.NodeOf(index).name);
  }
}

}  // namespace

std::vector<Unit> FindUnits(const DiagnosisContext& context, const Cause& cause) {
  std::vector<Unit> units;
  if (context.inventory.empty()) return units;
  const std::set<NamedPart> named(cause.parts.begin(), cause.parts.end());
  for (const Level level : std::set{cause.parts.front().level, cause.parts.back().level}) {
    if (level == Level::kDomain) continue;
    for (const LinkIndex link : cause.links) {
      if (units.size() == kMostUnits) break;
      const std::optional<PartIndex> part = context.graph.link(link).In(level);
      if (part && named.contains(context.graph.Name(*part)))
        AddUnitsOfLink(context, link, level, units);
    }
  }
  return units;
}

}  // namespace ualink::doctor
