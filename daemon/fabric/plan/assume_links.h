// SPDX-License-Identifier: Apache-2.0
#pragma once

// Takes the links of nodes that have no LLDP from the operator's cabling plan.

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

absl::StatusOr<Plan> PlanChange(const Model& model, const AssumeLinks& request);
// Gives the model the links of the nodes' records in a change that has been stored.
void ApplyAssumedLinks(Model& model, const IntentChange& change);

void MarkProbed(Model& model, Port& port);

}  // namespace ualink
