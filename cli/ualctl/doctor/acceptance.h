// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/ualctl/cabling/plan.h"
#include "cli/ualctl/client.h"
#include "cli/ualctl/doctor/report.h"

namespace ualink::ctl {

struct AcceptanceOptions {
  std::optional<Plan> plan;
  uint32_t expect_accelerators = 0;
  uint32_t probes = 0;
  uint32_t bytes = 0;
  bool drain_trays = false;
  bool take_over = false;
  // If either has names, only those parts are tested, drained or not.
  std::vector<std::string> nodes;
  std::vector<std::string> trays;
};

struct AcceptanceProgress {
  std::function<void(const std::string& name)> starts;
  std::function<void(const Check&)> ends;
};

// An error means that it could not start. After that, whatever goes wrong is in the report.
absl::StatusOr<AcceptanceReport> RunAcceptance(Client& client, const AcceptanceOptions& options,
                                               const AcceptanceProgress& progress);

}  // namespace ualink::ctl
