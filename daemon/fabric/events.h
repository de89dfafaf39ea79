// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model.h"

namespace ualink {

// Reports how the touched parts differ between two snapshots. All the links that changed together
// make one event.
void ReportChanges(const Model& model, const Snapshot& before, const Snapshot& after);

}  // namespace ualink
