// SPDX-License-Identifier: Apache-2.0
#pragma once

// Derives each device's desired state from the intent.

#include "daemon/fabric/model/model.h"

namespace ualink {

// The write that would give the switch its desired tables. Ports that need none stop being dirty.
TableDelta DiffTables(const Model& model, Switch& device);

// Works out who is granted the vPod and which planes each lacks, and touches the members.
void UpdateGrants(Model& model, Vpod& vpod);

// Fills in the accelerator's derived fields.
void DeriveAccelerator(Model& model, Accelerator& accelerator);

// Whether the accelerator has confirmed all of the vPod's present members.
bool HasAllMembers(const Model& model, const Accelerator& accelerator, const Vpod& vpod);

// It is granted the vPod, and its node would not send an encrypted one's frames in the clear.
bool MayHold(const Accelerator& accelerator, const Vpod& vpod);

// A leaver's port that has to be removed though it is in no VLAN of ours. Its VLAN may have become
// somebody else's; it may be in the default one, with members; or a reboot may put it back, and the
// removal makes the switch save its tables.
bool LeaverMayReach(const SwitchPort& port);

}  // namespace ualink
