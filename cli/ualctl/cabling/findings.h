// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "cli/ualctl/cabling/check.h"

namespace ualink::ctl {

// One line about one port.
std::string Describe(const CheckedPort& port);

// Puts the ports that do not pass into few findings.
std::vector<CablingFinding> Summarise(const std::vector<CheckedPort>& ports, const Fabric& fabric);

}  // namespace ualink::ctl
