// SPDX-License-Identifier: Apache-2.0
//
// Reads and writes the frames of <linux/ualink_engine.h>.
#pragma once

#include <linux/ualink_engine.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "common/domain/ids.h"

namespace ualink::switchd {

using Bytes = std::span<const std::byte>;

// The accelerator's end of an exchange with the engine.
struct Member {
  MacAddress address;
  AcceleratorId id;
  VpodId vpod;
};

// A frame to or from the engine. `body` is the fixed part, and `data` what follows it.
struct Frame {
  ualink_engine_type type;
  Member member;
  Bytes body;
  Bytes data;
};

template <typename T>
Bytes BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// Nothing unless it is a whole frame for the engine, with no VLAN tag. The result points into
// `wire`, and its data includes the padding.
std::optional<Frame> ParseFrame(Bytes wire);

// Replaces `wire` with a frame from the engine, tagged for `vlan`.
void WriteFrame(const Frame& frame, VlanId vlan, std::vector<std::byte>& wire);

}  // namespace ualink::switchd
