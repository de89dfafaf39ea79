// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

namespace ualink {

// What schedulers call a domain, or one of its vPods: "rack1" and "rack1-train". It passes
// IsValidName if the parts do, and differs wherever they differ.
std::string SchedulerName(std::string_view domain, std::string_view vpod = "");

}  // namespace ualink
