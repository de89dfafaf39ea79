// SPDX-License-Identifier: Apache-2.0
#pragma once

// Between the model and the stored records.

#include "daemon/fabric/model.h"

namespace ualink {

// Fills an empty model. Fails if the records contradict each other.
absl::Status Restore(Model& model, const Intent& intent);

// Makes the record the vPod's, and points its members and leavers at it.
void PutVpod(Model& model, VpodId id, const VpodRecord& record);

// Stores `change`, and with it whatever else is unsaved.
absl::Status Save(Model& model, IntentChange change);

}  // namespace ualink
