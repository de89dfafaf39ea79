// SPDX-License-Identifier: Apache-2.0
#pragma once

// Tracks each change to a vPod until the devices have confirmed it. An accelerator that leaves (a
// "leaver") gets no new vPod before its old access is known to be cut.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Lets go of the leavers whose removal is confirmed, which frees them for another vPod.
void ReleaseLeavers(Model& model, Vpod& vpod);

// Notes what the vPod waits for, and moves it on to its next phase if that is nothing. The last
// of these erases it.
void AdvanceVpod(Model& model, Vpod& vpod);

// What a reported accelerator has yet to confirm, if anything.
std::optional<Explanation> ExplainPending(const Accelerator& accelerator);

// Why its node is waited for. `otherwise` is said of an accelerator that has confirmed everything.
Explanation ExplainWait(const Accelerator& accelerator, const std::string& otherwise = "");
// The same for a switch that answers. `otherwise` is said unless it refuses its writes.
Explanation ExplainWait(const Switch& device, std::string otherwise);

}  // namespace ualink
