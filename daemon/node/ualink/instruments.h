// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/node/telemetry/instruments.h"

namespace ualink {

// Those of ualink.ko. They hold nothing between calls, so they outlast a reload of the driver.
std::unique_ptr<Instruments> MakeUalinkInstruments();

}  // namespace ualink
