// SPDX-License-Identifier: Apache-2.0
#pragma once

// Reads events for the public API: the latest from a snapshot, and older ones from the store. A
// watcher is only a revision, so the manager keeps nothing for it and never waits for it.

#include "absl/status/statusor.h"
#include "daemon/manager/api/messages.h"
#include "daemon/manager/store/store.h"

namespace ualink {

// The next events of a watch, from `cursor.since()`. Advances `cursor` past them.
absl::StatusOr<api::WatchResponse> ReadEvents(const Snapshot& snapshot, const Store& store,
                                              api::WatchRequest& cursor,
                                              const std::string& tenant = "");

// In both, `tenant` is empty unless the caller is a tenant.
absl::StatusOr<api::ListEventsResponse> ListEvents(const Snapshot& snapshot, const Store& store,
                                                   const api::ListEventsRequest& request,
                                                   const std::string& tenant);

}  // namespace ualink
