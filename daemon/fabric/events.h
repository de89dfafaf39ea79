// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model.h"

namespace ualink {

// Reports how the touched devices and the vPods differ between two snapshots.
void ReportChanges(const Model& model, const Snapshot& before, const Snapshot& after);

}  // namespace ualink
