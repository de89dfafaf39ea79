// SPDX-License-Identifier: Apache-2.0
#pragma once

// Writes to the devices whose applied state differs from the desired one.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Each device has at most one write on its way, so a burst of changes becomes one more write.
// With `may_write` false these only work out whether the device is in sync.
void SyncSwitch(Model& model, Switch& device, bool may_write);
void SyncAccelerator(Model& model, Accelerator& accelerator, bool may_write);

// Sends the configuration, and starts the wait for its confirmation.
void SendWrite(Model& model, Accelerator& accelerator, AcceleratorConfig config);

}  // namespace ualink
