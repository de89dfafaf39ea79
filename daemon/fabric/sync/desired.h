// SPDX-License-Identifier: Apache-2.0
#pragma once

// What each device should hold.

#include "daemon/fabric/model/model.h"

namespace ualink {

// What would turn the switch's tables into the wanted ones. Clears the suspects that need nothing.
TableDelta DiffTables(const Model& model, Switch& device);

// Works out who is granted the vPod and which planes each lacks, and touches the members.
void UpdateRoster(Model& model, Vpod& vpod);

// Fills in the accelerator's derived fields.
void DeriveAccelerator(Model& model, Accelerator& accelerator);

// Whether the accelerator has confirmed all of the vPod's present members.
bool HoldsRoster(const Model& model, const Accelerator& accelerator, const Vpod& vpod);

// It is granted the vPod, and its node would not send an encrypted one's frames in the clear.
bool MayHold(const Accelerator& accelerator, const Vpod& vpod);

}  // namespace ualink
