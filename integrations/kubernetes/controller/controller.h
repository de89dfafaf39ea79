// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/base/stop_signal.h"
#include "integrations/kubernetes/api/client.h"
#include "integrations/kubernetes/controller/config.h"

namespace ualink::dra {

// The controller role. The replica that holds the Lease runs a pass whenever the cluster or a rack
// changes. A pass compares the two as they are, and relies on nothing that an earlier one did.
absl::Status RunController(const ApiServer& server, const Config& config,
                           const std::string& identity, const StopSignal& stop);

}  // namespace ualink::dra
