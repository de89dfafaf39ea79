// SPDX-License-Identifier: Apache-2.0
#pragma once

// The manager's copy of a switch's tables, and the one write that may be on its way there.

#include "daemon/fabric/model/model.h"

namespace ualink {

inline constexpr char kVlanNamePrefix[] = "ual-";

// Not every switch keeps names, so only that of another vPod's VLAN counts against it.
bool HoldsVlan(const Switch& device, VlanId vlan, const std::string& name);

void ClearTables(Switch& device);
void TakeTables(Model& model, Switch& device, const TableDelta& delta);

void BeginWrite(Model& model, Switch& device, TableDelta delta);
// Confirms the write, if the switch has acknowledged it and its reports show it.
void EndWriteIfShown(Model& model, Switch& device);
void EndWrite(Model& model, Switch& device);

// Whether the switch has the VLAN as ours, or may get it from the write on its way.
bool MayHoldVlan(const Switch& device, VlanId vlan);

}  // namespace ualink
