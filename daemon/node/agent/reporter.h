// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/net/lldp/lldp.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {

void AddNeighbors(const LldpState& lldp, std::vector<node::v1::Accelerator>& accelerators);

// Remembers what one session has told the manager, and gives the difference.
class Reporter {
 public:
  // Has nothing in it if the manager knows it all. The first one has everything.
  node::v1::Update Next(std::vector<node::v1::Accelerator> accelerators);

 private:
  std::map<std::string, node::v1::Accelerator> told_;
};

}  // namespace ualink
