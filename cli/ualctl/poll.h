// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>

#include "absl/time/clock.h"
#include "cli/ualctl/client.h"

namespace ualink::ctl {

// Asks until `done(answer)` or the timeout, and leaves the latest answer in `answer`. The manager
// holds each call only briefly, so that this answer is fresh when time runs out. It is an error if
// there is no fresh one.
template <typename Request, typename Answer, typename Done>
absl::Status Poll(Client& client, Request request, Answer& answer, Done done) {
  constexpr absl::Duration kFresh = absl::Seconds(3);
  const absl::Duration hold = std::min(absl::Seconds(1), client.timeout() / 4);
  request.mutable_max_wait()->set_seconds(absl::ToInt64Seconds(hold));
  request.mutable_max_wait()->set_nanos(
      static_cast<int32_t>(absl::ToInt64Nanoseconds(hold % absl::Seconds(1))));

  absl::Time answered = absl::InfinitePast();
  do {
    Answer next;
    if (absl::Status status = client.Call(request, next); !status.ok()) {
      const bool fresh = absl::IsDeadlineExceeded(status) && absl::Now() - answered < kFresh;
      return fresh ? absl::OkStatus() : status;
    }
    answered = absl::Now();
    answer = std::move(next);
  } while (!done(answer));
  return absl::OkStatus();
}

}  // namespace ualink::ctl
