// SPDX-License-Identifier: Apache-2.0
#pragma once

// Tells the operator what is wrong with a link, and what to check.

#include <string>
#include <vector>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Of all that the port hears, what is most likely its switch. Null if it hears nothing.
const Neighbor* LikeliestNeighbor(const Model& model, const Port& port);

// Why the link is not up, or what is odd about it.
std::string ExplainLink(const Model& model, const Port& port);
// A line on the node's links that have carrier and are not up, and one on those that are up
// although an end hears the wrong thing.
std::vector<Explanation> WarnOfLinks(const Model& model, const Node& node);

}  // namespace ualink
