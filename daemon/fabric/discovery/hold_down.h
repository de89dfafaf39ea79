// SPDX-License-Identifier: Apache-2.0
#pragma once

// Decides which links traffic is kept off: those that are drained, and those that flap.

#include "daemon/fabric/model/model.h"

namespace ualink {

// The port's node saw it lose carrier. Both ends see each loss, so only one is counted.
void NoteLoss(Model& model, Port& port);

// Ends the hold-downs whose time is up, or doubles them if the link has not kept still.
void ReviewHoldDowns(Model& model, Accelerator& accelerator);

// How often the link has been held down since it last kept still for an hour.
int RecentHoldDowns(const Model& model, const Port& port);
// Has the accelerator reviewed, and so its view made anew, when that falls to 0 for a link.
void AwaitForgiveness(Model& model, Accelerator& accelerator);

// Sets `drained` and `withheld`.
void WithholdLinks(Model& model, Accelerator& accelerator);

}  // namespace ualink
