// SPDX-License-Identifier: Apache-2.0
// A second implementation of the documented UDP encapsulation. Tests look at frames in their raw
// form, and translate at the socket, so that each serves both encapsulations.
#pragma once

#include <linux/ualink_netlink.h>

#include "tests/datapath/frame.h"

namespace ualink {

// Offsets in a packet with no VLAN tag.
struct Udp {
  static constexpr size_t kIp = 14;
  static constexpr size_t kTos = 15;
  static constexpr size_t kIpLength = 16;
  static constexpr size_t kFragment = 20;
  static constexpr size_t kIpChecksum = 24;
  static constexpr size_t kSource = 26;
  static constexpr size_t kDestination = 30;
  static constexpr size_t kSourcePort = 34;
  static constexpr size_t kDestinationPort = 36;
  static constexpr size_t kPayload = 42;
  static constexpr uint32_t kExtra = 24;
};

// Makes the checksum of a packet's IP header fit again.
void SealIpHeader(Frame& packet);

// The frame may have VLAN tags.
Frame ToWire(const Frame& frame, ualink_encapsulation encapsulation);
// The frames in a packet of either encapsulation: several, if no device has split it yet.
std::vector<Frame> FromWire(const Frame& packet);

}  // namespace ualink
