// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

// A picture of the grid, the vPods and what is wrong. It has its own background, so it reads on any
// page, and no script or outside reference. Each state has a shape as well as a colour.
std::string TopologySvg(const Fabric& fabric);

}  // namespace ualink::ctl
