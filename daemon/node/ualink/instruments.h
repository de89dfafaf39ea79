// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/node/telemetry/instruments.h"

namespace ualink {

// The counters, pings and all-reduce of ualink.ko. They keep nothing open between calls, so they
// survive a reload of the driver.
std::unique_ptr<Instruments> MakeUalinkInstruments();

}  // namespace ualink
