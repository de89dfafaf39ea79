// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <vector>

#include "daemon/fabric/model/intent.h"

namespace ualink {

// A free accelerator, with what placement ranks it by.
struct Placeable {
  AcceleratorId id;
  NodeSlot node;
  size_t dead_links = 0;
  bool beside_members = false;  // The vPod has others of this node already.
  bool same_tenant = false;     // Its node is the tenant's already.
};

// Chooses `size` of the candidates, of which there are at least so many. A vPod is as fast as its
// weakest member, so health comes first; then the nodes that it has begun, whole nodes, and the
// tightest fit for the rest.
IdSet Place(std::vector<Placeable> candidates, size_t size);

}  // namespace ualink
