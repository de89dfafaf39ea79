// SPDX-License-Identifier: Apache-2.0
//
// The dialect for community SONiC, which reads and writes SONiC's own Redis tables.
#pragma once

#include <memory>

#include "common/net/switches/gnmi/dialect.h"

namespace ualink::sonic {

// Whether the target offers SONiC's native tables.
bool Recognize(const gnmi::CapabilityResponse& capabilities);

std::unique_ptr<switches::Dialect> MakeDialect(switches::Connection& connection);

}  // namespace ualink::sonic
