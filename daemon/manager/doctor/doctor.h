// SPDX-License-Identifier: Apache-2.0
// The doctor finds the faulty parts of a rack from the manager's snapshot and the telemetry.
// checks/ has one file for each family of faults, and analysis/ has the types and algorithms that
// they share.
#pragma once

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/doctor/analysis/context.h"
#include "daemon/manager/telemetry/link_window.h"

namespace ualink::doctor {

// The input of a diagnosis.
struct Reports {
  Snapshot snapshot;
  Readings measurements;  // In order of accelerator, then port.
  Signals signals;
  Inventory inventory;
  Time now;
};

Reports GatherReports(const Snapshot& snapshot, const LinkWindow& window, const HealthTable& health,
                      Time now);

// The fewest causes for what the devices report. It keeps nothing, and reads no clock.
Diagnosis Diagnose(const Reports& reports);

}  // namespace ualink::doctor
