// SPDX-License-Identifier: Apache-2.0
#pragma once

// Turns the model into snapshots.

#include <memory>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Makes the snapshot after `previous` from the touched parts.
std::shared_ptr<const Snapshot> NextSnapshot(const Model& model, const Snapshot& previous);

}  // namespace ualink
