// SPDX-License-Identifier: Apache-2.0
#pragma once

// When a tray fails or returns, its links and switches change over several seconds. This collects
// such changes until they pause, and then reports them as a few events.

#include "daemon/fabric/model/model.h"

namespace ualink {

void QueueLinkEvent(Model& model, EventKind kind, const Port& port);
// The link has gone down, or is no longer down.
void QueueCarrierEvent(Model& model, const Port& port);
// A node or switch was lost, or is back.
void QueueDeviceEvent(Model& model, PartId device);

void FlushCoalescedEvents(Model& model);

}  // namespace ualink
