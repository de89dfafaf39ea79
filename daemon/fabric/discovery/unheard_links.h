// SPDX-License-Identifier: Apache-2.0
#pragma once

// The cabling of nodes whose ports have no LLDP: from what the switches see, or from a plan.

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// Links each port that exactly one free switch port has seen, by its name or its address.
void InferLinks(Model& model);

absl::StatusOr<Plan> PlanChange(const Model& model, const AssumeLinks& request);
// Gives the model the links of the nodes' records in a change that has been stored.
void ApplyAssumedLinks(Model& model, const IntentChange& change);

void NoteProbed(Model& model, Port& port);

}  // namespace ualink
