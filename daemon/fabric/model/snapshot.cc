// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/snapshot.h"

#include <algorithm>

#include "common/domain/node_name.h"

namespace ualink {

void LinkCount::Add(LinkState state, int count) {
  total += count;
  if (state == LinkState::kUp) up += count;
  if (state == LinkState::kDown) down += count;
  if (state == LinkState::kUnknown) unknown += count;
}

void LinkCount::AddFault(LinkState state, LinkFault fault) {
  if (state != LinkState::kUp) return;
  faulty += fault != LinkFault::kNone;
  silent += fault == LinkFault::kSilent;
}

LinkCount& LinkCount::operator+=(const LinkCount& other) {
  up += other.up;
  down += other.down;
  unknown += other.unknown;
  total += other.total;
  faulty += other.faulty;
  silent += other.silent;
  return *this;
}

Health LinkCount::health() const {
  if (unknown == total) return Health::kUnknown;
  if (up == total && faulty == 0) return Health::kHealthy;
  return up > silent ? Health::kDegraded : Health::kDown;
}

Health DeviceView::health() const {
  const Health links = link_count.health();
  const bool fails = condition && condition->why.IsWriteFailure();
  return links == Health::kHealthy && fails ? Health::kDegraded : links;
}

absl::StatusOr<NodeSlot> FindNode(const Snapshot& snapshot, std::string_view name) {
  return FindNodeNamed(
      snapshot.nodes, [](const auto& view) -> const std::string& { return view->name; }, name);
}

std::string TrayName(uint16_t tray) { return fmt::format("tray{}", tray); }

Health DomainHealth(const Snapshot& snapshot) {
  const bool vpod_suffers = std::ranges::any_of(snapshot.vpods, [](const auto& entry) {
    const VpodView& vpod = *entry.second;
    return vpod.state != VpodState::kDeleting && vpod.health != VpodHealth::kHealthy;
  });
  if (snapshot.tenant) return vpod_suffers ? Health::kDegraded : Health::kHealthy;

  LinkCount links;
  int held_down = 0;
  int working = 0;
  for (const auto& [id, view] : snapshot.accelerators) {
    links += view->link_count;
    held_down += view->held_down_links;
    working += view->working_links;
  }
  if (links.up > 0 && working == 0 && !snapshot.drains.empty()) return Health::kDown;
  if (links.health() != Health::kHealthy) return links.health();
  const bool device_fails = std::ranges::any_of(
      snapshot.pending, [](const DeviceCondition& device) { return device.why.IsWriteFailure(); });
  const bool sound = !vpod_suffers && !device_fails && held_down == 0 && !snapshot.write_block &&
                     snapshot.storage_error.empty() && snapshot.drains.empty() &&
                     snapshot.findings.empty() && snapshot.unreachable.empty() &&
                     snapshot.kept_out.empty();
  return sound ? Health::kHealthy : Health::kDegraded;
}

std::vector<AcceleratorId> FreeAccelerators(const Snapshot& snapshot, const std::string& tenant) {
  std::vector<AcceleratorId> free;
  if (snapshot.write_block) return free;
  for (const auto& [id, view] : snapshot.accelerators) {
    if (view->available && snapshot.nodes.at(view->node)->open_to.contains(tenant))
      free.push_back(id);
  }
  return free;
}

const FitnessView& FitnessOf(const Snapshot& snapshot, const AcceleratorView& view) {
  const FitnessView& shared = snapshot.nodes.at(view.node)->fitness;
  const bool own = shared.fit() || (!view.fitness.fit() && view.fitness.fitness < shared.fitness);
  return own ? view.fitness : shared;
}

const FitnessView& FitnessOf(const Snapshot& snapshot, const NodeView& view) {
  const FitnessView* least = &view.fitness;
  for (AcceleratorId id : view.accelerators) {
    const FitnessView& one = snapshot.accelerators.at(id)->fitness;
    if (!one.fit() && (least->fit() || one.fitness < least->fitness)) least = &one;
  }
  return *least;
}

Snapshot TenantView(const Snapshot& snapshot, const std::string& tenant) {
  Snapshot view{.fabric = snapshot.fabric,
                .observe_only = snapshot.observe_only,
                .clock_step = snapshot.clock_step,
                .tenant = TenantSummary{tenant, FreeAccelerators(snapshot, tenant)}};
  for (const auto& [name, vpod] : snapshot.vpods) {
    if (vpod->record.tenant != tenant) continue;
    view.vpods[name] = vpod;
    if (vpod->pending.empty() && vpod->findings.empty()) continue;
    // A finding, and what a switch says of its tables, may be about other tenants.
    auto own = std::make_shared<VpodView>(*vpod);
    for (DeviceCondition& device : own->pending) {
      if (device.kind != DeviceKind::kSwitch) continue;
      device.why = {ConditionCode::kUnconfirmed, "has not confirmed the change"};
    }
    own->findings.clear();
    view.vpods[name] = std::move(own);
  }
  return view;
}

}  // namespace ualink
