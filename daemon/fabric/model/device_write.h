// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <utility>

#include "common/domain/timing.h"
#include "daemon/fabric/model/condition.h"

namespace ualink {

enum class WriteState {
  kIdle,          // The only state in which a new write may be sent.
  kSent,          // It may take effect at any time. At the deadline it is overdue.
  kAcknowledged,  // A switch has accepted it, but its reports do not show it yet.
  kBackingOff,    // The last one failed. The next waits for the deadline.
  kSuperseded,    // Another manager has claimed the switch. Only Reset() ends this.
};

// Tracks the writes to one accelerator or switch. At most one is in flight, so the device can only
// ever have what it last reported, or that write.
template <typename Payload>
class DeviceWrite {
 public:
  WriteState state() const { return state_; }
  // Set in kSent and kAcknowledged.
  const std::optional<Payload>& in_flight() const { return in_flight_; }
  Time deadline() const { return deadline_; }

  void Send(Payload payload, Time overdue) {
    Enter(WriteState::kSent, overdue, std::move(payload));
  }
  // The write in flight is making progress.
  void Postpone(Time overdue) { deadline_ = overdue; }
  void Acknowledge() {
    if (in_flight_) state_ = WriteState::kAcknowledged;
  }
  void BackOff(Time retry) { Enter(WriteState::kBackingOff, retry); }
  void Supersede() { Enter(WriteState::kSuperseded); }
  // The write is confirmed or abandoned, or the back-off is over.
  void End() {
    if (state_ != WriteState::kSuperseded) Enter(WriteState::kIdle);
  }
  void Reset() {
    Enter(WriteState::kIdle);
    ClearError();
  }

  // An error outlasts the retries, until one succeeds or none is needed.
  const std::optional<Explanation>& last_error() const { return last_error_; }
  bool failing() const { return last_error_.has_value(); }
  // Returns whether it is the first in a row, which is worth an event.
  bool SetError(Explanation error) { return !std::exchange(last_error_, std::move(error)); }
  void ClearError() { last_error_.reset(); }

  // The device needed no write when it was last compared with its desired state.
  bool in_sync() const { return in_sync_; }
  void set_in_sync(bool in_sync) { in_sync_ = in_sync; }

 private:
  void Enter(WriteState state, Time deadline = kNever, std::optional<Payload> payload = {}) {
    state_ = state;
    deadline_ = deadline;
    in_flight_ = std::move(payload);
  }

  WriteState state_ = WriteState::kIdle;
  std::optional<Payload> in_flight_;
  Time deadline_ = kNever;
  std::optional<Explanation> last_error_;
  bool in_sync_ = false;
};

}  // namespace ualink
