// SPDX-License-Identifier: Apache-2.0
//
// What the manager asks of a target, in a form that the target has said it takes.
#pragma once

#include <string_view>

#include "daemon/fabric/devices.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

gnmi::SubscribeRequest MakeSubscription(const gnmi::CapabilityResponse& capabilities);

// Reads the highest election ID once. It has no path if the target does not show that.
gnmi::SubscribeRequest MakeTermQuery(const gnmi::CapabilityResponse& capabilities);

gnmi::SetRequest MakeSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                         const TableDelta& delta);

}  // namespace ualink::openconfig
