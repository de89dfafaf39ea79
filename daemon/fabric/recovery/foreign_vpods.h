// SPDX-License-Identifier: Apache-2.0
#pragma once

// The part of a survey that concerns other managers' work: which of it can be kept, and what
// taking the rack over would end.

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

// Adds what the surveyed state would end. The accelerators of a foreign vPod that it does not keep
// become leavers, so that they are cleared.
void AddTakeoverLosses(const Model& model, Survey& survey);

// For a reset: also removes the foreign VLANs that join nothing but accelerators.
void RemoveForeignVlans(const Model& model, Survey& survey);

}  // namespace ualink
