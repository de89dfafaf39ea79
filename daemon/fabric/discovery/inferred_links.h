// SPDX-License-Identifier: Apache-2.0
#pragma once

// Finds the links of nodes that have no LLDP from what the switches see.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Links each port that exactly one free switch port has seen, by its name or its address.
void InferLinks(Model& model);

}  // namespace ualink
