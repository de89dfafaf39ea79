// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/devices.h"

namespace ualink {

// A plane's number is its switch's position and a lane: which of an accelerator's links to that
// switch. So it does not depend on the order in which switches were found. Tray 127 is left out
// because drivers take 0xffff for "no plane".
inline constexpr uint16_t kMaxTrays = 127;
inline constexpr uint16_t kMaxSwitchesPerTray = 8;
inline constexpr uint16_t kMaxLanes = 64;

constexpr PlaneId PlaneOf(SwitchPosition position, uint16_t lane) {
  return PlaneId(static_cast<uint16_t>(
      (position.tray * kMaxSwitchesPerTray + position.slot) * kMaxLanes + lane));
}

constexpr SwitchPosition SwitchOf(PlaneId plane) {
  const int index = plane.value() / kMaxLanes;
  return {static_cast<uint16_t>(index / kMaxSwitchesPerTray),
          static_cast<uint16_t>(index % kMaxSwitchesPerTray)};
}

}  // namespace ualink
