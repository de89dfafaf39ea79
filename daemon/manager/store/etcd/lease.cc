// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/lease.h"

#include <algorithm>

#include "common/base/pause.h"

namespace ualink::etcd {
namespace {

constexpr Clock::duration kLongestPatience = std::chrono::seconds(10);
constexpr Clock::duration kFarewellPatience = std::chrono::seconds(1);

}  // namespace

Lease::Lease(Client& client, std::chrono::seconds life, std::function<void(const State&)> on_change)
    : client_(client),
      life_(life),
      on_change_(std::move(on_change)),
      thread_(std::bind_front(&Lease::Keep, this)) {}

Lease::~Lease() {
  thread_.request_stop();
  thread_.join();
  if (state_.id != 0) client_.Revoke(state_.id, {kFarewellPatience}).IgnoreError();
}

void Lease::Keep(const std::stop_token& stop) {
  // So a renewal that one member leaves unanswered still has time at the next.
  const Clock::duration period = Clock::duration(life_) / 5;
  const Clock::duration first_patience = std::min(period * 3 / 2, kLongestPatience);
  Clock::duration pause{};
  for (Clock::duration patience = first_patience; Pause(pause, stop);) {
    const Clock::time_point sent = Clock::now();
    const absl::StatusOr<pb::LeaseResponse> answer =
        state_.id == 0 ? client_.Grant(life_, {patience, stop})
                       : client_.Renew(state_.id, {patience, stop});
    if (!answer.ok()) {
      state_.trouble = answer.status();
      // A slow machine must get through the handshake in the end.
      if (Clock::now() - sent >= patience) patience = std::min(patience * 3 / 2, kLongestPatience);
      pause = kRetryPause;
    } else if (answer->ttl_seconds() <= 0) {
      pause = state_.id == 0 ? kRetryPause : Clock::duration();
      state_ = {};
    } else {
      state_ = {answer->id(), sent + std::min(life_, std::chrono::seconds(answer->ttl_seconds()))};
      patience = first_patience;
      pause = sent + period - Clock::now();
    }
    on_change_(state_);
  }
}

}  // namespace ualink::etcd
