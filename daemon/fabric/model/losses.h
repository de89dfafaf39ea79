// SPDX-License-Identifier: Apache-2.0
#pragma once

// The one rule for destructive changes. Whoever plans a change lists what it would end. A dry run
// shows that list, and a change whose list is not empty is made only with force.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

// In the order of the API's.
enum class LossKind {
  kOpenWindows,  // An accelerator is cut off that has open windows, or may have.
  kTraffic,      // A vPod is interrupted, or left without a path.
  kFloor,        // A vPod falls below its bandwidth floor.
  kForeign,      // Something that this manager did not make is removed.
  kUnread,       // A device that carries a vPod has not been read.
  kState,        // A sound state is replaced, or a drain is lifted.
  kVpod,         // A vPod is deleted that the caller did not name.
};

struct Loss {
  LossKind kind;
  std::string vpod;  // Empty if it concerns none.
  IdSet accelerators;
  std::string detail;
  std::string remedy;  // What makes force needless, such as "stop the programs".
};

// Adds a loss if the change takes the vPod below its floor, or further below it.
void AddFloorLoss(const VpodView& before, const VpodView& after, std::string remedy,
                  std::vector<Loss>& losses);

// The refusal of a change that has these losses and no force. OK if there is none.
absl::Status RequireForce(const std::vector<Loss>& losses);

}  // namespace ualink
