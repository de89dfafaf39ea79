// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "common/base/address.h"

namespace ualink::ctl {

// One call's search for a manager that takes it: when to give up, and what to say then.
class Search {
 public:
  explicit Search(const std::vector<Address>& managers) : managers_(managers) {}

  // `failure` has the cause for its message, and the manager's trailer for its payloads.
  void Note(size_t manager, absl::Status failure);

  // It has looked long enough to make do with the last leader's view.
  bool accepts_stale() const;

  // The error to give up with now, if it is time to. A `patient` search goes on until its time is
  // up, unless certificates are the trouble.
  std::optional<absl::Status> GiveUp(bool patient) const;
  absl::Status TimedOut(bool patient, absl::Duration timeout) const;

 private:
  // Of managers that answer, but do not lead: the most telling. Null if there is none.
  const absl::Status* Refusal() const;
  absl::Status Unreachable() const;
  absl::Status NoLeader() const;

  const std::vector<Address>& managers_;
  absl::Time began_ = absl::InfiniteFuture();  // With the first failure.
  std::map<size_t, absl::Status> failures_;
};

}  // namespace ualink::ctl
