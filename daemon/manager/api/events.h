// SPDX-License-Identifier: Apache-2.0
#pragma once

// Reads a snapshot's events for the public API. A watcher is only a revision, so the manager keeps
// nothing for it and never waits for it.

#include "absl/status/statusor.h"
#include "daemon/manager/api/messages.h"

namespace ualink {

// The next events of a watch, from `cursor.since()`. Advances `cursor` past them.
absl::StatusOr<api::WatchResponse> ReadEvents(const Snapshot& snapshot, api::WatchRequest& cursor);

absl::StatusOr<api::ListEventsResponse> Query(const Snapshot&, const api::ListEventsRequest&);

}  // namespace ualink
