// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "common/domain/devices.h"

namespace ualink {

// The highest plane in the node protocol. The driver takes one more, but a manager refuses a report
// of that.
inline constexpr size_t kHighestPlane = 0xfffe;

// A plane's number is its switch's position and a lane: which of an accelerator's links to that
// switch. So it does not depend on the order in which switches were found. Tray 127 is left out
// because its last plane would be above the highest.
inline constexpr uint16_t kMaxTrays = 127;
inline constexpr uint16_t kMaxSwitchesPerTray = 8;
inline constexpr uint16_t kMaxLanes = 64;

constexpr uint16_t NumberOf(SwitchPosition position) {
  return static_cast<uint16_t>(position.tray * kMaxSwitchesPerTray + position.slot);
}

constexpr PlaneId PlaneOf(SwitchPosition position, uint16_t lane) {
  return PlaneId(static_cast<uint16_t>(NumberOf(position) * kMaxLanes + lane));
}

constexpr SwitchPosition SwitchOf(PlaneId plane) {
  const int index = plane.value() / kMaxLanes;
  return {static_cast<uint16_t>(index / kMaxSwitchesPerTray),
          static_cast<uint16_t>(index % kMaxSwitchesPerTray)};
}

// The plane of the switch's lowest lane that is not taken.
template <typename IsTaken>
std::optional<PlaneId> FirstFreePlane(SwitchPosition position, IsTaken is_taken) {
  for (uint16_t lane = 0; lane < kMaxLanes; ++lane) {
    if (const PlaneId plane = PlaneOf(position, lane); !is_taken(plane)) return plane;
  }
  return std::nullopt;
}

}  // namespace ualink
