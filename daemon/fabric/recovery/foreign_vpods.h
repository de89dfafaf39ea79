// SPDX-License-Identifier: Apache-2.0
#pragma once

// Decides, when a rack is adopted or reset, which vPods of other managers can be kept, and lists
// what would be destroyed.

#include <map>
#include <optional>
#include <vector>

#include "daemon/fabric/recovery/recovered_state.h"

namespace ualink {

// The vPods of managers other than `ours` that the devices show whole: each member reports the same
// list, and neither the members nor the vPod's ID mean anything to `ours`.
std::map<VpodId, Members> FindWholeForeignVpods(const Model& model, FabricId ours);

// The VLAN that these accelerators' switch ports are in, if no other port is.
std::optional<VlanId> FindExclusiveVlan(const Model& model, const Members& members);

// Adds what the recovered state would destroy. The accelerators of a foreign vPod that it does not
// keep become leavers, so that they are cleared.
void AddTakeoverLosses(const Model& model, RecoveredState& recovered);

// For a reset: also removes the foreign VLANs that join nothing but accelerators.
void RemoveForeignVlans(const Model& model, RecoveredState& recovered);

}  // namespace ualink
