// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

namespace ualink {

// The vPod in which ualctl tests parts. No tenant may take that name.
inline constexpr char kTestVpodName[] = "ualctl-accept";

// What schedulers call a domain, or one of its vPods: "rack1" and "rack1-train". It passes
// IsValidName if the parts do, and differs wherever they differ.
std::string SchedulerName(std::string_view domain, std::string_view vpod = "");

}  // namespace ualink
