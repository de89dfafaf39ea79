// SPDX-License-Identifier: Apache-2.0
//
// Builds the manager's Sets, in the best encoding that the target's Capabilities list.
#pragma once

#include <string_view>

#include "common/domain/devices.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// Ports that leave a vPod wait in a suspended VLAN of this name, which passes no frame. Without a
// VLAN, most switches would put them all in their default one.
inline constexpr std::string_view kParkingName = "ual-parked";

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, gnmi::SetRequest& request);
void FillParkingVlan(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                     VlanId vlan, gnmi::SetRequest& request);
void FillNoLearning(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                    gnmi::SetRequest& request);

}  // namespace ualink::openconfig
