// SPDX-License-Identifier: Apache-2.0
#pragma once

// The events that follow a vPod once a caller has changed it.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Reports what has changed in its view since the last event.
void ReportView(Model& model, Vpod& vpod);

}  // namespace ualink
