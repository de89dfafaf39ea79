// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

// A Graphviz string that holds any text.
std::string DotString(std::string_view text);

// Nodes by vPod and switches by tray, with one edge for all the links between a node and a switch.
std::string TopologyDot(const Fabric& fabric);

}  // namespace ualink::ctl
