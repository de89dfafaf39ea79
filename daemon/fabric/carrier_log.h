// SPDX-License-Identifier: Apache-2.0
#pragma once

// A tray's links go down, and come back, over several seconds. This makes a few events of that.

#include "daemon/fabric/model.h"

namespace ualink {

void GatherCarrierChanges(Model& model, const Snapshot& before, const Snapshot& after);
void ReportCarrierChangesIfDue(Model& model);

}  // namespace ualink
