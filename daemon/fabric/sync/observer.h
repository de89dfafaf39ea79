// SPDX-License-Identifier: Apache-2.0
#pragma once

// On a rack that another manager runs, nothing is wanted of a device: what it holds is what counts.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Makes the model's vPods those that the accelerators hold. They are not stored.
void ObserveVpods(Model& model);

// In place of DeriveAccelerator.
void ObserveAccelerator(Model& model, Accelerator& accelerator);

}  // namespace ualink
