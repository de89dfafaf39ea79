// SPDX-License-Identifier: Apache-2.0
#pragma once

// Probes are also lost to congestion and to busy hosts. That costs all of an accelerator's links
// alike, so each link is judged against the others of its accelerator.

#include <vector>

#include "daemon/manager/doctor/analysis/loss_samples.h"

namespace ualink::doctor {

// Far above what a sound link loses, so that a stray loss is no finding.
inline constexpr double kUsualProbeLoss = 1e-3;

// Sets each sample's usual loss, from the accelerators at both of its ends.
void SetUsualLoss(const FaultGraph& graph, std::vector<LossSample>& samples);

}  // namespace ualink::doctor
