// SPDX-License-Identifier: Apache-2.0
//
// The second stage of a gNMI Set: turns a Change into ordered writes to the bridge, each with its
// undo.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/switch/bridge.h"
#include "daemon/switch/change.h"

namespace ualink::switchd {

inline constexpr size_t kMaxStaticMacs = 16384;

// One write to the bridge, and the write that reverses it.
struct Step {
  std::string port;
  Action action;
  // Absent for the removal of orphans, which Linux cannot make again.
  std::optional<Action> undo;
};

// The writes that make `change`, or why the result would be no valid configuration. All that
// takes access away comes before all that grants it. So wherever the steps stop, and on the way
// back, the bridge forwards a part of what it did before or a part of what it will, never a mix.
absl::StatusOr<std::vector<Step>> Plan(const BridgeTables& tables,
                                       const std::map<VlanId, std::string>& vlan_names,
                                       const Change& change);

// For messages: "add port swp1 to VLAN 10".
std::string Describe(const std::string& port, const Action& action);

}  // namespace ualink::switchd
