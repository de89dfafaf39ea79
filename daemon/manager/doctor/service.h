// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/rpc/server.h"
#include "daemon/manager/doctor/analysis/finding.h"
#include "daemon/manager/telemetry/hub.h"

namespace ualink {

// ualink.doctor.v1.Doctor. It works on the caller's thread, and never waits for the manager's.
NamedService DoctorApi(TelemetryHub& telemetry);

struct Examination {
  Snapshot snapshot;
  doctor::Diagnosis diagnosis;  // Of that snapshot.
};

// A diagnosis of the largest rack holds tens of megabytes, so callers take turns.
Examination DiagnoseNow(TelemetryHub& telemetry);

}  // namespace ualink
