// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/ualctl/cabling/plan.h"

namespace ualink::ctl {

bool LooksLikeDot(std::string_view text);

// Not for two threads at once: cgraph's parser is global.
absl::Status ParseDotPlan(const std::string& text, Plan& plan);

// Each cable has its node's end first.
std::string WriteDotPlan(std::string_view domain, std::span<const PlannedCable> cables);

}  // namespace ualink::ctl
