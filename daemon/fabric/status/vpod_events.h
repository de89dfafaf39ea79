// SPDX-License-Identifier: Apache-2.0
#pragma once

// The events that follow a vPod once a caller has changed it.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Reports how its view differs from what has been told of it.
void ReportView(Model& model, Vpod& vpod);

}  // namespace ualink
