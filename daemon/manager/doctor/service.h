// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>

#include "common/net/rpc/server.h"
#include "daemon/manager/telemetry/hub.h"

namespace ualink {

// ualink.doctor.v1.Doctor. It works on the caller's thread, and never waits for the manager's.
NamedService DoctorApi(TelemetryHub& telemetry);

// For the metrics. Every kind is listed, so that a series does not vanish when its fault does.
std::map<std::string, size_t> CountEachKindOfFinding(TelemetryHub& telemetry);

}  // namespace ualink
