// SPDX-License-Identifier: Apache-2.0
#pragma once

// A tray's links and switches go down, and come back, over several seconds. This makes one event of
// that.

#include "daemon/fabric/model/model.h"

namespace ualink {

void GatherLink(Model& model, EventKind kind, const Port& port);
// The link has gone down, or is no longer down.
void GatherCarrier(Model& model, const Port& port);
// A node or switch was lost, or is back.
void GatherDevice(Model& model, PartId device);

void ReportBurstIfDue(Model& model);

}  // namespace ualink
