// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/lease.h"

#include <algorithm>

#include "common/base/pause.h"

namespace ualink::etcd {
namespace {

constexpr Clock::duration kMaxCallTimeout = std::chrono::seconds(10);
constexpr Clock::duration kRevokeTimeout = std::chrono::seconds(1);

}  // namespace

Lease::Lease(Client& client, std::chrono::seconds ttl, std::function<void(const State&)> on_change)
    : client_(client),
      ttl_(ttl),
      on_change_(std::move(on_change)),
      thread_(std::bind_front(&Lease::KeepAlive, this)) {}

Lease::~Lease() {
  thread_.request_stop();
  thread_.join();
  if (state_.id != 0) client_.Revoke(state_.id, {kRevokeTimeout}).IgnoreError();
}

void Lease::KeepAlive(const std::stop_token& stop) {
  // Short enough that a renewal which one member leaves unanswered can be retried at the next.
  const Clock::duration period = Clock::duration(ttl_) / 5;
  const Clock::duration first_timeout = std::min(period * 3 / 2, kMaxCallTimeout);
  Clock::duration pause{};
  for (Clock::duration timeout = first_timeout; Pause(pause, stop);) {
    const Clock::time_point sent = Clock::now();
    const absl::StatusOr<pb::LeaseResponse> answer =
        state_.id == 0 ? client_.Grant(ttl_, {timeout, stop})
                       : client_.Renew(state_.id, {timeout, stop});
    if (!answer.ok()) {
      state_.error = answer.status();
      // Grow the timeout, or a slow machine would never finish the TLS handshake.
      if (Clock::now() - sent >= timeout) timeout = std::min(timeout * 3 / 2, kMaxCallTimeout);
      pause = kRetryPause;
    } else if (answer->ttl_seconds() <= 0) {
      pause = state_.id == 0 ? kRetryPause : Clock::duration();
      state_ = {};
    } else {
      state_ = {answer->id(), sent + std::min(ttl_, std::chrono::seconds(answer->ttl_seconds()))};
      timeout = first_timeout;
      pause = sent + period - Clock::now();
    }
    on_change_(state_);
  }
}

}  // namespace ualink::etcd
