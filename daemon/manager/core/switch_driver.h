// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/domain/devices.h"

namespace ualink {

// Receives one switch's reports. Calls may come from any thread, but one at a time; none blocks.
class SwitchListener {
 public:
  virtual ~SwitchListener() = default;

  // A whole report after each connection, then the changes in the switch's order. That includes
  // the changes made by Apply(): a write counts as confirmed only once the reports show it.
  virtual void OnReport(SwitchReport report) = 0;

  // Ends the Apply() in progress. It may come before or after the reports that show the write.
  virtual void OnWriteResult(WriteResult result) = 0;

  // Contact was lost, or a connection attempt failed. This also ends an Apply() in progress, with
  // no result. The next report is a whole one.
  virtual void OnLost(std::string reason) = 0;
};

// The manager's connection to one switch. It connects, and reconnects within a few seconds, by
// itself. No method waits for the switch; after the destructor the listener is not called.
//
// Writes carry an election ID: the term (high half) and a count that rises with each connection
// attempt (low half). If it was dialled with `claim`, or has ever been given a delta, the driver
// claims the switch with that ID on each connection before it reads the state, so that no earlier
// write can land after a whole report. If the claim is refused, it reads the state all the same
// and marks it `superseded`. Otherwise it only reads: the switch may be another manager's.
class SwitchDriver {
 public:
  virtual ~SwitchDriver() = default;

  // Applies all of the delta or none of it. At most one is in progress. Between OnLost() and the
  // next whole report the driver drops it: a delta never waits for a later connection.
  virtual void Apply(TableDelta delta) = 0;

  // Gives up the connection and any Apply() in progress, and connects again. The manager calls
  // this when a write's outcome is unknown or overdue.
  virtual void Reconnect() = 0;
};

// `address` is HOST:PORT or unix:PATH. The listener outlives the driver.
using SwitchDialer = std::function<std::unique_ptr<SwitchDriver>(
    const std::string& address, Term term, bool claim, SwitchListener&)>;

}  // namespace ualink
