// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/domain/devices.h"
#include "daemon/fabric/model/event.h"
#include "daemon/fabric/model/intent.h"

namespace ualink {

// The reconciler's only way to cause I/O. No method may call back into the reconciler.
class Effects {
 public:
  virtual ~Effects() = default;

  // Returns once the change is durable, or with an error if it was not made.
  virtual absl::Status Commit(const IntentChange& change) = 0;

  virtual void Configure(NodeSlot node, const std::string& guid,
                         const AcceleratorConfig& config) = 0;
  // The reconciler must hear no more of the present sessions. The agents dial again.
  virtual void CloseSessions() = 0;

  // These four mean what SwitchDriver's do.
  virtual void Dial(const std::string& address, bool claim) = 0;
  virtual void Write(const std::string& address, const TableDelta& delta) = 0;
  virtual void Reconnect(const std::string& address) = 0;
  virtual void HangUp(const std::string& address) = 0;

  // Unpredictable, and fit for keys.
  virtual std::string RandomBytes(size_t count) = 0;
  // A keyed hash of the revision.
  virtual uint64_t RevisionMac(const std::string& secret, Revision revision) = 0;

  // For the log. The event has no revision if it could not be stored.
  virtual void Report(const Event& event) = 0;
};

}  // namespace ualink
