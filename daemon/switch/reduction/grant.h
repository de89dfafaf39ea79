// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>

#include "common/domain/ids.h"

namespace ualink::switchd {

// A VLAN's right to the reduction engine.
struct Grant {
  std::string vlan_name;  // Another name means another vPod.
  uint16_t slots = 0;

  bool operator==(const Grant&) const = default;
};
using Grants = std::map<VlanId, Grant>;

}  // namespace ualink::switchd
