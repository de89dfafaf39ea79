// SPDX-License-Identifier: Apache-2.0
#pragma once

// Observe-only mode: another manager runs the rack, so vPods are read from the devices, and nothing
// is written.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Makes the model's vPods those that the accelerators hold. They are not stored.
void ObserveVpods(Model& model);

// In place of DeriveAccelerator.
void ObserveAccelerator(Model& model, Accelerator& accelerator);

}  // namespace ualink
