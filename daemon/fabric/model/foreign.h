// SPDX-License-Identifier: Apache-2.0
#pragma once

// What this manager did not make: a switch's own VLANs, and another manager's vPods. They are left
// alone, unless a caller forces a change that needs their place.

#include <optional>
#include <string>
#include <vector>

#include "daemon/fabric/model/losses.h"
#include "daemon/fabric/model/model.h"

namespace ualink {

// Call it whenever the switch has reported VLANs.
void UpdateForeignVlans(Model& model, Switch& device);

bool IsOurVlan(const Settings& settings, const Switch& device, VlanId vlan);
bool MayBeInVlan(const SwitchPort& port, VlanId vlan);
// Whether the port is in a VLAN of ours, or may be.
bool InOurVlan(const Settings& settings, const SwitchPort& port);
// Whether somebody else has put the port into a VLAN.
bool InForeignVlan(const Settings& settings, const SwitchPort& port);

// It holds another manager's vPod, and no caller has asked for it.
bool HoldsForeignVpod(const Model& model, const Accelerator& accelerator);
// A vPod of another ualfmd that both a node and a switch have, which no node could make up alone.
// It shows that the rack is not this state's any more. Empty if there is none.
std::string FindOtherStatesVpod(const Model& model);
// Such as: vpod 7 of another manager.
std::string DescribeForeignVpod(const AcceleratorConfig& config);

// Adds what others have set up that ends when these accelerators join the vPod.
void AddForeignLosses(const Model& model, const std::string& vpod, const IdSet& joiners,
                      std::vector<Loss>& losses);

}  // namespace ualink
