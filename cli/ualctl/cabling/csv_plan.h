// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/ualctl/cabling/plan.h"

namespace ualink::ctl {

// Lines end in '\n'. A cable's line is its row in a spreadsheet.
absl::Status ParseCsvPlan(std::string_view text, Plan& plan);

// Each cable has its node's end first.
std::string WriteCsvPlan(std::span<const PlannedCable> cables);

}  // namespace ualink::ctl
