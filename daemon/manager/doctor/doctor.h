// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/doctor/analysis/finding.h"
#include "daemon/manager/doctor/analysis/readings.h"
#include "daemon/manager/telemetry/link_window.h"

namespace ualink::doctor {

// All that the doctor sees.
struct Reports {
  Snapshot snapshot;
  Readings measurements;  // In order of accelerator, then port.
  Time now;
};

Reports Gather(const Snapshot& snapshot, const LinkWindow& window, Time now);

// The fewest causes for what the devices report. It keeps nothing, and reads no clock.
Diagnosis Diagnose(const Reports& reports);

}  // namespace ualink::doctor
