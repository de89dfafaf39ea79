// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model/event.h"

namespace ualink {

// Writes the event to the log, as one entry.
void LogEvent(const Event& event);

}  // namespace ualink
