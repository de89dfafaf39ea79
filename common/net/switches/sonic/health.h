// SPDX-License-Identifier: Apache-2.0
//
// The hardware's health, as SONiC's platform daemons and its port counters record it.
#pragma once

#include "common/domain/measurement.h"
#include "common/net/switches/sonic/database.h"

namespace ualink::sonic {

// As Dialect::ReadHealth.
absl::Status ReadHealth(const Database& database, SwitchHealth& health);

}  // namespace ualink::sonic
