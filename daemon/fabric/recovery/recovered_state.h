// SPDX-License-Identifier: Apache-2.0
#pragma once

// Works out from the devices which vPods the rack really has.
//
// No one device can be believed: it may have missed a change while it was out of reach, or have
// lost power since. So an accelerator is a member only if the newest list of members that anybody
// holds has it, it holds nothing newer that says otherwise, and most of its switch ports agree.

#include <set>
#include <vector>

#include "daemon/fabric/model/losses.h"
#include "daemon/fabric/model/model.h"

namespace ualink {

struct Survey {
  // The model's, with the devices' fabric ID, accelerator IDs, planes and vPods. Its revision and
  // next vPod ID are at least any that was seen.
  Intent intent;
  // What taking the rack over with that state would end. A device that has not been read is first.
  std::vector<Loss> losses;
  std::set<VpodId> unknown;  // The vPods that only the devices know of.
};

Survey SurveyRack(const Model& model);

}  // namespace ualink
