// SPDX-License-Identifier: Apache-2.0
#pragma once

// The manager's copy of a switch's tables, and the one write that may be on its way there.

#include "daemon/fabric/model/model.h"

namespace ualink {

inline constexpr char kVlanNamePrefix[] = "ual-";

// A vPod's VLAN is named after the state and the vPod that it belongs to.
std::string VlanName(FabricId fabric, VpodId vpod);
std::optional<VpodId> VpodOfVlanName(FabricId fabric, const std::string& name);

// The VLAN and the address that the port's accelerator needs there, if it is in a vPod.
std::optional<MacKey> GrantOf(const SwitchPort& port);
// Whether the port has both.
bool Carries(const SwitchPort& port);

// Whether the switch has the VLAN. Not every switch keeps names, so a different name counts against
// that only if it is another vPod's.
bool HasVlan(const Switch& device, VlanId vlan, const std::string& name);

// What the VLAN has of the switch's reduction engine.
uint16_t SlotsOf(const Switch& device, VlanId vlan);

void ClearTables(Switch& device);
void UpdateTables(Model& model, Switch& device, const TableDelta& delta);

void BeginWrite(Model& model, Switch& device, TableDelta delta);
// Confirms the write, if the switch has acknowledged it and its reports show it.
void EndWriteIfApplied(Model& model, Switch& device);
void EndWrite(Model& model, Switch& device);

// Whether the switch has the VLAN as ours, or may get it from the write on its way.
bool MayHaveVlan(const Switch& device, VlanId vlan);

}  // namespace ualink
