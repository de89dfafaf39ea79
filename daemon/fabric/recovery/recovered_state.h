// SPDX-License-Identifier: Apache-2.0
#pragma once

// Rebuilds the stored state from the devices, for when it is lost or out of date.

#include <set>
#include <vector>

#include "daemon/fabric/model/losses.h"
#include "daemon/fabric/model/model.h"

namespace ualink {

struct RecoveredState {
  // The model's, with the devices' fabric ID, accelerator IDs, planes and vPods. Its revision and
  // next vPod ID are at least any that was seen.
  Intent intent;
  // What taking the rack over with that state would end. A device that has not been read is first.
  std::vector<Loss> losses;
  std::set<VpodId> unknown;  // The vPods that only the devices know of.
};

RecoveredState RecoverState(const Model& model);

}  // namespace ualink
