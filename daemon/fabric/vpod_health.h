// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model.h"

namespace ualink {

// Sets the view's health, bandwidth and detail from the planes that each pair of its accelerators
// shares.
void JudgeVpod(const Model& model, VpodView& view);

}  // namespace ualink
