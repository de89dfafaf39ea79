// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "daemon/manager/doctor/analysis/context.h"

namespace ualink::doctor {

// The hardware that the cause blames, as far as its serial numbers are known: the transceivers or
// cables of a link, station or bundle; an accelerator, or else its node; a node; switches.
std::vector<Unit> FindUnits(const DiagnosisContext& context, const Cause& cause);

}  // namespace ualink::doctor
