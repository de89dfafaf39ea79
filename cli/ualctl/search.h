// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "cli/ualctl/target.h"

namespace ualink::ctl {

// The retry policy of one call across the managers: when to give up, and with which error.
class Search {
 public:
  explicit Search(const Target& rack)
      : managers_(rack.managers), has_context_(!rack.context.empty()) {}

  // `failure` has the cause for its message, and the manager's trailer for its payloads.
  void RecordFailure(size_t manager, absl::Status failure);

  // It has searched long enough to accept a stale answer from the last leader.
  bool accepts_stale() const;

  // The error to give up with now, if it is time to. With `wait_for_manager` the search goes on
  // until its timeout, unless a certificate was refused.
  std::optional<absl::Status> GiveUp(bool wait_for_manager) const;
  absl::Status TimedOut(bool wait_for_manager, absl::Duration timeout) const;

 private:
  // The most informative refusal of the managers that answer but do not lead. Null if there is
  // none.
  const absl::Status* Refusal() const;
  absl::Status Unreachable() const;
  absl::Status NoLeader() const;

  const std::vector<Address>& managers_;
  const bool has_context_;
  absl::Time began_ = absl::InfiniteFuture();  // With the first failure.
  std::map<size_t, absl::Status> failures_;
};

}  // namespace ualink::ctl
