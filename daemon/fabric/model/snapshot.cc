// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/snapshot.h"

#include "common/domain/node_name.h"

namespace ualink {

void LinkCount::Add(LinkState state, int count) {
  total += count;
  if (state == LinkState::kUp) up += count;
  if (state == LinkState::kDown) down += count;
  if (state == LinkState::kUnknown) unknown += count;
}

LinkCount& LinkCount::operator+=(const LinkCount& other) {
  up += other.up;
  down += other.down;
  unknown += other.unknown;
  total += other.total;
  return *this;
}

Health LinkCount::health() const {
  if (unknown == total) return Health::kUnknown;
  if (up == total) return Health::kHealthy;
  return up > 0 ? Health::kDegraded : Health::kDown;
}

absl::StatusOr<NodeSlot> FindNode(const Snapshot& snapshot, std::string_view name) {
  return FindNodeNamed(
      snapshot.nodes, [](const auto& view) -> const std::string& { return view->name; }, name);
}

std::string TrayName(uint16_t tray) { return fmt::format("tray{}", tray); }

Snapshot TenantView(const Snapshot& snapshot, const std::string& tenant) {
  Snapshot view{.fabric = snapshot.fabric, .observe_only = snapshot.observe_only};
  for (const auto& [name, vpod] : snapshot.vpods) {
    if (vpod->record.tenant != tenant) continue;
    view.vpods[name] = vpod;
    if (vpod->pending.empty()) continue;
    // What a switch says of its tables may be about other tenants.
    auto own = std::make_shared<VpodView>(*vpod);
    for (DeviceCondition& device : own->pending) {
      if (device.kind == DeviceKind::kSwitch) device.detail = "has not confirmed the change";
    }
    view.vpods[name] = std::move(own);
  }
  return view;
}

}  // namespace ualink
