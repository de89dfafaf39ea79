// SPDX-License-Identifier: Apache-2.0
#pragma once

// Decides whether the manager may write to devices, and whether callers may change its state.

#include <map>
#include <optional>
#include <string>

#include "daemon/fabric/model/condition.h"
#include "daemon/fabric/model/intent.h"

namespace ualink {

class WriteGate {
 public:
  // Where several apply, the first one counts.
  enum class State {
    kObserving,    // It never writes.
    kRestored,     // Its state is a backup. Only adopt and reset lead on from here.
    kConflict,     // A device has a configuration that this state did not make.
    kStoreFailed,  // Some records cannot be stored, and no write may depend on unstored ones.
    kInitialSync,  // It has just started. A node that has yet to report may show a conflict.
    kOpen,
  };

  // `fabric` is the record in force, which a stored change may replace.
  WriteGate(bool observe_only, const FabricRecord& fabric)
      : observe_only_(observe_only), fabric_(fabric) {}

  // Each of these returns whether it changed what the manager may do.
  // An empty `evidence` ends the device's conflict.
  bool SetConflict(const std::string& device, const std::string& evidence);
  bool EndInitialSync();
  bool StoreWorks();
  // Unstored events alone block no write, since no write depends on an event.
  void StoreFailed(std::string error, bool has_unsaved_records);

  State state() const;
  bool may_write() const { return state() == State::kOpen; }
  // The state explains every configuration seen on the devices, so callers may change it.
  bool matches_rack() const { return state() != State::kRestored && state() != State::kConflict; }
  // A claim makes a switch refuse any earlier manager.
  bool may_claim_switches() const;

  const std::string& store_error() const { return store_error_; }
  // For the operator. Nothing in the states that need no help.
  std::optional<Explanation> WhyBlocked() const;

 private:
  const bool observe_only_;
  const FabricRecord& fabric_;
  std::map<std::string, std::string> conflicts_;  // By device name.
  std::string store_error_;
  bool has_unsaved_records_ = false;
  bool initial_sync_ = true;
};

}  // namespace ualink
