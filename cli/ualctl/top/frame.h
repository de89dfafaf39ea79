// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

struct TopView {
  size_t width = 80;
  // Unset for a frame that is printed once, which is as long as it needs and names no keys.
  std::optional<size_t> height;
  bool colour = false;
  // Zoomed, a cell is always one accelerator and one switch, and the grid scrolls.
  bool zoomed = false;
  size_t first_column = 0;
  size_t first_row = 0;
};

// Of the links that are up and have counters.
struct TrafficTotals {
  double bits_per_second = 0;
  double mean_load = 0;
  uint64_t recent_errors = 0;
  const Fabric::Link* busiest = nullptr;  // null if there are none
};

TrafficTotals SumTraffic(const Fabric& fabric);

// The lines of one frame: none is wider than the view, and a view with a height gets that many.
// `time` is when the fabric was read; `error`, if any, says why it has not been read since. A
// scroll position past the grid's edge is clamped in `view`.
std::vector<std::string> DrawTop(const Fabric& fabric, const std::string& time,
                                 const std::string& error, TopView& view);

}  // namespace ualink::ctl
