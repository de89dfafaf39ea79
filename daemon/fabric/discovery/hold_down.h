// SPDX-License-Identifier: Apache-2.0
#pragma once

// Keeps traffic off links that are drained, off those that flap (a "hold-down"), and off those
// with a proven fault.

#include "daemon/fabric/model/model.h"

namespace ualink {

// The port's node saw it lose carrier. Both ends see each loss, so only one is counted.
void RecordCarrierLoss(Model& model, Port& port);

// Ends the hold-downs whose time is up, or doubles them if the link has flapped meanwhile.
void ExpireHoldDowns(Model& model, Accelerator& accelerator);

// How often the link has been held down since it was last stable for an hour.
int RecentHoldDowns(const Model& model, const Port& port);
// Sets a deadline for when that count returns to 0, so that the accelerator's view is refreshed.
void ExpireFlapPenalty(Model& model, Accelerator& accelerator);

// Sets `drained` and `excluded`.
void ExcludeLinks(Model& model, Accelerator& accelerator);

}  // namespace ualink
