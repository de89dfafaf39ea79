// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/write_gate.h"

#include <utility>

namespace ualink {

bool WriteGate::SetConflict(const std::string& device, const std::string& evidence) {
  const bool matched = matches_rack();
  if (evidence.empty()) {
    conflicts_.erase(device);
  } else {
    conflicts_[device] = evidence;
  }
  return matched != matches_rack();
}

bool WriteGate::EndInitialSync() { return std::exchange(initial_sync_, false); }

bool WriteGate::StoreWorks() {
  has_unsaved_records_ = false;
  return !std::exchange(store_error_, "").empty();
}

void WriteGate::StoreFailed(std::string error, bool has_unsaved_records) {
  store_error_ = std::move(error);
  has_unsaved_records_ = has_unsaved_records;
}

WriteGate::State WriteGate::state() const {
  if (observe_only_) return State::kObserving;
  if (fabric_.ownership == Ownership::kRestored) return State::kRestored;
  if (!conflicts_.empty()) return State::kConflict;
  if (has_unsaved_records_) return State::kStoreFailed;
  return initial_sync_ ? State::kInitialSync : State::kOpen;
}

bool WriteGate::may_claim_switches() const {
  return !observe_only_ && matches_rack() && fabric_.ownership == Ownership::kOwner;
}

std::optional<Explanation> WriteGate::WhyBlocked() const {
  switch (state()) {
    case State::kRestored:
      return Explanation{ConditionCode::kStateRestored, "this manager's state comes from a backup",
                         "run `ualctl adopt` to square it with the devices"};
    case State::kConflict:
      return Explanation{
          ConditionCode::kStateConflict,
          fmt::format("{} {}, so this manager's state is {}", conflicts_.begin()->first,
                      conflicts_.begin()->second,
                      fabric_.ownership == Ownership::kNew ? "not the one that set up this rack"
                                                           : "out of date"),
          "put back the state directory that ran this rack, if there is one, "
          "or run `ualctl adopt` to take over what the devices hold"};
    case State::kStoreFailed:
      return Explanation{ConditionCode::kStoreFailed, store_error_};
    case State::kObserving:
    case State::kInitialSync:
    case State::kOpen:
      break;
  }
  return std::nullopt;
}

}  // namespace ualink
