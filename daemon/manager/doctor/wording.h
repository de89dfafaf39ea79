// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "daemon/manager/doctor/analysis/context.h"

namespace ualink::doctor {

inline constexpr size_t kMaxFindings = 1000;

// Adds who is affected, and the summary. Those with the most links come first.
std::vector<Finding> PutIntoWords(const Examination& exam);

}  // namespace ualink::doctor
