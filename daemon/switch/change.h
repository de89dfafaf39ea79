// SPDX-License-Identifier: Apache-2.0
//
// Turns the operations of a gNMI Set into what they amount to.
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
  std::vector<oc::Reading> write;
};

// May repeat what is already so.
struct Change {
  TableDelta tables;
  std::map<std::string, bool> enabled;
  std::map<std::string, uint32_t> mtus;  // as Linux counts them
};

// Checks each value by itself. Plan() checks that they fit together.
absl::StatusOr<Change> Interpret(const oc::Tree& current, std::span<const Operation> operations);

}  // namespace ualink::switchd
