// SPDX-License-Identifier: Apache-2.0
#pragma once

// Sums up and ranks the links' hours.

#include "daemon/manager/history/link_hours.h"
#include "ualink/history/v1/history.pb.h"

namespace ualink::history {

// `now` is by the wall clock.
absl::StatusOr<v1::ListWorstLinksResponse> ListWorstLinks(const Snapshot& snapshot,
                                                          const LinkHours& hours, Time now,
                                                          const v1::ListWorstLinksRequest& request);
absl::StatusOr<v1::LinkHistory> GetLinkHistory(const Snapshot& snapshot, const LinkHours& hours,
                                               Time now, const v1::GetLinkHistoryRequest& request);

}  // namespace ualink::history
