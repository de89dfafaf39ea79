// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "daemon/manager/doctor/analysis/context.h"

namespace ualink::doctor {

inline constexpr size_t kMaxFindings = 1000;

// Turns the causes into findings, with a summary and the affected vPods. Most links first.
std::vector<Finding> FormatFindings(const DiagnosisContext& context);

}  // namespace ualink::doctor
