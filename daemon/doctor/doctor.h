// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/doctor/finding.h"
#include "daemon/doctor/readings.h"
#include "daemon/fabric/snapshot.h"
#include "daemon/telemetry/link_window.h"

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
