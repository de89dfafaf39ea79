// SPDX-License-Identifier: Apache-2.0
#pragma once

// How a vPod looks to callers: its state, its health and its bandwidth.

#include <optional>
#include <utility>

#include "daemon/fabric/model/model.h"

namespace ualink {

VpodView ViewOfVpod(const Model& model, const Vpod& vpod);

// How a vPod would look with this record, before any device has heard of it.
VpodView PreviewVpod(const Model& model, VpodId id, const VpodRecord& record);

// Fills in the view's health, bandwidth, detail and weak members from its accelerators' usable
// planes, less those on the part `without`.
void ComputeHealth(const Model& model, VpodView& view,
                   std::optional<PartId> without = std::nullopt);

// Two members that share a path now, and would share none without the part.
std::optional<std::pair<AcceleratorId, AcceleratorId>> FindPairCutBy(const Model& model,
                                                                     const IdSet& members,
                                                                     PartId part);

}  // namespace ualink
