// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <vector>

#include "daemon/manager/doctor/analysis/fault_graph.h"

namespace ualink::doctor {

// By link: where it would lead if its accelerator were cabled as nearly all the others are. The
// port is empty if only the switch follows a rule, and there is no value if not even that does.
std::vector<std::optional<SwitchEnd>> InferPattern(const FaultGraph& graph);

}  // namespace ualink::doctor
