// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/domain/id_bitmap.h"
#include "daemon/node/agent/port_settings.h"

namespace ualink::amd {

struct Keys {
  std::array<KeyId, 2> slots;
  KeyId sending;
};

// A configuration that has been checked against one device.
struct Settings {
  AcceleratorId id;
  VpodId vpod;
  IdBitmap members;
  std::vector<PortSettings> ports;  // One for each of the device's.
  std::optional<Keys> keys;

  // The other members, in order.
  std::vector<AcceleratorId> Peers() const {
    std::vector<AcceleratorId> peers;
    for (const uint32_t peer : IdsOf(members)) {
      if (peer != id.value()) peers.emplace_back(static_cast<uint16_t>(peer));
    }
    return peers;
  }
};

}  // namespace ualink::amd
