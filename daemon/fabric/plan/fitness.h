// SPDX-License-Identifier: Apache-2.0
#pragma once

// Whether a new vPod should have an accelerator, be it in one now or not.

#include <set>
#include <string>

#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/tenancy.h"

namespace ualink {

// By what concerns it alone.
FitnessView JudgeFitness(const Model& model, const Accelerator& accelerator);
// By what concerns all its accelerators.
FitnessView JudgeFitness(const Model& model, const Node& node);

// It may be chosen, but only if there is no other.
bool IsBetterAvoided(const Model& model, const Accelerator& accelerator);

// The tenants whose new vPods may use the node. "" stands for vPods of no tenant.
std::set<std::string> FindWelcomeTenants(const Model& model, const NodeTenants& occupants,
                                         const Node& node);

}  // namespace ualink
