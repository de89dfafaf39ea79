// SPDX-License-Identifier: Apache-2.0
#pragma once

// Takes the doctor's findings into the model, so that every view and every decision knows of them.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Stores the changes, and reports what opens, what closes, and what leaves or comes back into use.
void ApplyFindings(Model& model, const FindingChanges& changes);

// Sets the accelerator's `findings`, and its ports' faults.
void MarkFaults(Model& model, Accelerator& accelerator);

}  // namespace ualink
