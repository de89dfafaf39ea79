// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/effects.h"
#include "daemon/fabric/layout.h"
#include "daemon/fabric/settings.h"
#include "daemon/fabric/snapshot.h"

namespace ualink {

// Makes the devices hold what the stored intent asks for. It has no thread and no clock: its owner
// sets the time, tells it all that has happened, and then calls Step().
class Reconciler {
 public:
  // Stores a new term, and dials the switches that are known.
  static absl::StatusOr<std::unique_ptr<Reconciler>> Start(Settings settings, const Intent& intent,
                                                           Effects& effects, Time now);
  ~Reconciler();

  void SetTime(Time now);

  // An error says why the node is kept out. Success replaces any earlier session of that slot,
  // about which the reconciler must hear no more.
  absl::Status NodeConnected(const NodeHello& hello);
  // After an error, the owner ends the session.
  absl::Status NodeUpdated(NodeSlot slot, const NodeUpdate& update);
  void NodeLost(NodeSlot slot);

  void SwitchReported(const std::string& address, const SwitchReport& report);
  void SwitchAnswered(const std::string& address, const WriteResult& result);
  void SwitchLost(const std::string& address, const std::string& reason);

  // A plan changes nothing. It is good for Apply() until the reconciler is next called.
  absl::StatusOr<IntentChange> Plan(const CreateVpod& request) const;
  absl::StatusOr<IntentChange> Plan(const DeleteVpod& request) const;
  VpodView Preview(VpodId id, const VpodRecord& record) const;
  // The change is durable when this returns, or else not made.
  absl::Status Apply(const IntentChange& change);

  // Stores what has to be, then writes to devices, then makes a new snapshot.
  void Step();
  // When Step() is due if nothing happens before.
  Time NextDeadline() const;

  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }

 private:
  explicit Reconciler(std::unique_ptr<Model> model);

  std::unique_ptr<Model> model_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace ualink
