// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/tables.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace ualink {
namespace {

std::string VlanPrefix(FabricId fabric) {
  return fmt::format("{}{:08x}-", kVlanNamePrefix, fabric);
}

bool IsApplied(const Switch& device, const TableDelta& delta) {
  for (const auto& [vlan, name] : delta.vlans) {
    if (name ? !HasVlan(device, vlan, *name) : device.vlans.contains(vlan)) return false;
  }
  for (const auto& [vlan, slots] : delta.reduce_slots) {
    if (SlotsOf(device, vlan) != slots) return false;
  }
  for (const auto& [port, vlan] : delta.access_vlans) {
    const SwitchPort& known = device.ports.at(port);
    if (known.vlan != vlan || (!vlan && known.seen.in_default_vlan)) return false;
  }
  return std::ranges::all_of(delta.static_macs, [&](const auto& entry) {
    const auto found = device.macs.find(entry.first);
    return found == device.macs.end() ? !entry.second : found->second->seen.name == entry.second;
  });
}

}  // namespace

std::optional<MacKey> GrantOf(const SwitchPort& port) {
  if (!port.far || !port.far->record->plane) return std::nullopt;
  const Accelerator& accelerator = *port.far->accelerator;
  const Vpod* vpod = accelerator.granted();
  if (!vpod || port.owner->record->foreign_vlans.contains(vpod->record->vlan)) return std::nullopt;
  return MacKey{vpod->record->vlan, PortAddress(*port.far->record->plane, accelerator.id)};
}

std::string VlanName(FabricId fabric, VpodId vpod) {
  return fmt::format("{}{}", VlanPrefix(fabric), vpod);
}

std::optional<VpodId> VpodOfVlanName(FabricId fabric, const std::string& name) {
  const std::string prefix = VlanPrefix(fabric);
  uint32_t id = 0;
  if (!name.starts_with(prefix) || !absl::SimpleAtoi(name.substr(prefix.size()), &id)) {
    return std::nullopt;
  }
  return VpodId(id);
}

bool Carries(const SwitchPort& port) {
  const std::optional<MacKey> grant = GrantOf(port);
  return grant && port.vlan == grant->vlan && port.macs.contains(*grant);
}

bool HasVlan(const Switch& device, VlanId vlan, const std::string& name) {
  const auto found = device.vlans.find(vlan);
  return found != device.vlans.end() &&
         (found->second == name || !found->second.starts_with(kVlanNamePrefix));
}

uint16_t SlotsOf(const Switch& device, VlanId vlan) {
  const auto found = device.reduce_slots.find(vlan);
  return found == device.reduce_slots.end() ? 0 : found->second;
}

void ClearTables(Switch& device) {
  device.reduce_slots.clear();
  device.vlans.clear();
  device.macs.clear();
  for (auto& [name, port] : device.ports) {
    port.vlan.reset();
    port.macs.clear();
  }
}

void UpdateTables(Model& model, Switch& device, const TableDelta& delta) {
  for (const auto& [vlan, name] : delta.vlans) {
    if (name) {
      device.vlans[vlan] = *name;
    } else {
      device.vlans.erase(vlan);
    }
  }
  for (const auto& [vlan, slots] : delta.reduce_slots) device.reduce_slots[vlan] = slots;
  std::erase_if(device.reduce_slots, [](const auto& entry) { return entry.second == 0; });
  if (!delta.vlans.empty() || !delta.reduce_slots.empty()) {
    model.TouchVlans(device);
    model.TouchVpods();
  }
  for (const auto& [name, vlan] : delta.access_vlans) {
    if (SwitchPort* port = device.PortNamed(name)) {
      port->vlan = vlan;
      model.Touch(*port);
    }
  }
  for (const auto& [key, name] : delta.static_macs) {
    if (auto old = device.macs.extract(key)) {
      old.mapped()->macs.erase(key);
      model.Touch(*old.mapped());
    }
    if (SwitchPort* port = name ? device.PortNamed(*name) : nullptr) {
      device.macs[key] = port;
      port->macs.insert(key);
      model.Touch(*port);
    }
  }
}

void BeginWrite(Model& model, Switch& device, TableDelta delta) {
  // The ports that are still dirty are those that the delta changes.
  for (SwitchPort* port : device.dirty_ports) port->in_flight = true;
  device.write.Send(std::move(delta), model.After(model.settings.device_timeout));
  model.effects.Write(device.record->address, *device.write.in_flight());
}

void EndWriteIfApplied(Model& model, Switch& device) {
  if (device.write.state() != WriteState::kAcknowledged ||
      !IsApplied(device, *device.write.in_flight()))
    return;
  EndWrite(model, device);
  if (!device.write.failing()) return;
  device.write.ClearError();
  model.Touch(device);
}

void EndWrite(Model& model, Switch& device) {
  if (!device.write.in_flight()) return device.write.End();
  for (SwitchPort* port : device.dirty_ports) {
    if (std::exchange(port->in_flight, false) && port->far) model.Touch(*port->far->accelerator);
  }
  if (!device.write.in_flight()->vlans.empty()) model.TouchVpods();
  device.write.End();
  model.TouchVlans(device);
}

bool MayHaveVlan(const Switch& device, VlanId vlan) {
  if (device.record->foreign_vlans.contains(vlan)) return false;
  return device.vlans.contains(vlan) ||
         (device.write.in_flight() && device.write.in_flight()->vlans.contains(vlan));
}

}  // namespace ualink
