// SPDX-License-Identifier: Apache-2.0
//
// Turns what was read of a SONiC switch into the manager's SwitchReports.
#pragma once

#include "common/domain/devices.h"
#include "common/net/switches/sonic/state.h"

namespace ualink::sonic {

SwitchReport WholeReport(const State& state);

}  // namespace ualink::sonic
