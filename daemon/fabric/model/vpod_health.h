// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <utility>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Fills in the view's health, bandwidth, detail and weak members from its accelerators' usable
// planes, less those on the part `without`.
void JudgeVpod(const Model& model, VpodView& view, std::optional<PartId> without = std::nullopt);

// Two members that share a path now, and would share none without the part.
std::optional<std::pair<AcceleratorId, AcceleratorId>> FindPairCutBy(const Model& model,
                                                                     const IdSet& members,
                                                                     PartId part);

}  // namespace ualink
