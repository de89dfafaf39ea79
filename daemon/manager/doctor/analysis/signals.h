// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>
#include <optional>

#include "daemon/manager/telemetry/health_table.h"

namespace ualink::doctor {

using LinkEnds = std::array<std::optional<EndHealth>, 2>;  // By side.
using Signals = std::map<PartId, LinkEnds>;

// The links whose error rate degrades. A new manager has not seen the rise that an open finding is
// about, so such a link counts until it has been reseated, or its readings rule that out.
Signals GatherSignals(const Snapshot& snapshot, const HealthTable& health, Time now);

}  // namespace ualink::doctor
