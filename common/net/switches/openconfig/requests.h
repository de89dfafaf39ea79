// SPDX-License-Identifier: Apache-2.0
//
// Builds the manager's Sets, in the best encoding that the target's Capabilities list.
#pragma once

#include <string_view>

#include "common/domain/devices.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// Without a VLAN, most switches would put all ports that leave a vPod in their default one. So
// these wait in a parking VLAN: all in a suspended one, which passes no frame, or each in its own.
// Its name is one of these and its number, since some switches take no name twice.
inline constexpr std::string_view kSuspendedPrefix = "ual-parked-";
inline constexpr std::string_view kAlonePrefix = "ual-alone-";

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, gnmi::SetRequest& request);
void FillSuspendedVlan(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                       VlanId vlan, gnmi::SetRequest& request);
void FillNoLearning(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                    gnmi::SetRequest& request);

}  // namespace ualink::openconfig
