// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/cabling/plan.h"
#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

enum class PortResult { kPass, kFail, kNothingHeard, kUnexpected };

// "pass", "fail", "nothing_heard" or "unexpected".
std::string_view ResultWord(PortResult result);

// A node's port that the plan names, or on which a switch is heard.
struct CheckedPort {
  PortName node;
  PortResult result = PortResult::kPass;
  std::optional<PortName> expected;
  std::optional<PortName> actual;
  std::string detail;  // why nothing is heard
  size_t line = 0;     // in the plan; 0 if it is not there
};

// One thing to put right: a port, a swapped pair, or all the cables of a part.
struct CablingFinding {
  PortResult result;
  std::string message;
  std::vector<size_t> ports;  // places in CablingReport::ports
};

struct CablingReport {
  size_t Count(PortResult result) const;

  size_t planned = 0;
  // Cables of the plan that have no end in this domain. They are not checked, nor in `planned`.
  size_t outside = 0;
  std::vector<CheckedPort> ports;
  // Each port that does not pass is in exactly one.
  std::vector<CablingFinding> findings;
};

// It is an error if the plan gives one port two cables, or has none in this domain.
absl::StatusOr<CablingReport> CheckCabling(const Plan& plan, const Fabric& fabric);

// The cables that are, or last were, in place. Each has its node's end first.
std::vector<PlannedCable> KnownCables(const Fabric& fabric);

}  // namespace ualink::ctl
