// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <linux/ualink_netlink.h>

#include <cstdlib>
#include <string_view>

namespace ualink {

// What UALLAB_ENCAPSULATION chooses for this boot of the lab.
inline ualink_encapsulation LabEncapsulation() {
  static const char* const name = std::getenv("UALLAB_ENCAPSULATION");
  return name && std::string_view(name) == "udp" ? UALINK_ENCAPSULATION_UDP
                                                 : UALINK_ENCAPSULATION_RAW;
}

}  // namespace ualink
