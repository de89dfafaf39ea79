// SPDX-License-Identifier: Apache-2.0
//
// The dialect for switches with the OpenConfig models.
#pragma once

#include <memory>

#include "common/net/switches/gnmi/dialect.h"

namespace ualink::openconfig {

// For ualswitchd, and any other target with the OpenConfig models. `capabilities` is empty if the
// target has no such call.
std::unique_ptr<switches::Dialect> MakeDialect(switches::Connection& connection,
                                               const gnmi::CapabilityResponse& capabilities,
                                               VlanId highest_vlan);

}  // namespace ualink::openconfig
