// SPDX-License-Identifier: Apache-2.0
//
// The first stage of a gNMI Set: reduces its operations to their net effect on the configuration.
// plan.h is the second.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/devices.h"
#include "common/net/gnmi/tree.h"

namespace ualink::switchd {

inline constexpr size_t kMaxVlanNameBytes = 255;
// Counts a leaf each time that a Set writes it or clears it.
inline constexpr size_t kMaxLeavesPerSet = 1'000'000;

// A delete only clears, an update only writes, and a replace does both, in this order.
struct Operation {
  std::vector<oc::Location> clear;
  std::vector<oc::LeafValue> write;
};

// The net effect of one Set. It may include values that the switch already has.
struct Change {
  TableDelta tables;
  std::map<std::string, bool> enabled;
  std::map<std::string, uint32_t> mtus;  // as Linux counts them
};

// Checks each value by itself. Plan() checks that they fit together.
absl::StatusOr<Change> Interpret(const oc::Tree& current, std::span<const Operation> operations);

}  // namespace ualink::switchd
