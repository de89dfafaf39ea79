// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <limits>

#include "common/domain/measurement.h"

namespace ualink {

inline constexpr std::array kCounterFields = {
    &FrameCounts::tx_frames,      &FrameCounts::tx_bytes,   &FrameCounts::rx_frames,
    &FrameCounts::rx_bytes,       &FrameCounts::tx_lost,    &FrameCounts::tx_dropped,
    &FrameCounts::rx_damaged,     &FrameCounts::rx_dropped, &FrameCounts::reduced_bytes,
    &FrameCounts::reduce_failures};

// The others are always zero at a switch.
inline constexpr std::array kSwitchCounterFields = {
    &FrameCounts::tx_frames, &FrameCounts::tx_bytes,   &FrameCounts::rx_frames,
    &FrameCounts::rx_bytes,  &FrameCounts::tx_dropped, &FrameCounts::rx_damaged,
    &FrameCounts::rx_dropped};

// A device may report any number, and a sum that wrapped would hide it.
template <typename Number>
Number SaturatingAdd(Number a, Number b) {
  return a > std::numeric_limits<Number>::max() - b ? std::numeric_limits<Number>::max() : a + b;
}

}  // namespace ualink
