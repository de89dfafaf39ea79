// SPDX-License-Identifier: Apache-2.0
#pragma once

// The latest events, which the model holds. Older ones leave it for the store's archive.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Fills in the event's `vpod_details`, from the vPods as `change` leaves them.
void AddVpodDetails(const Model& model, const IntentChange& change, Event& event);

// Adds the unsaved events and `more` to the change, with their revisions. If the log is full, the
// change also moves its oldest events to the archive.
void AddEvents(const Model& model, const std::vector<Event>& more, IntentChange& change);

// Follows a change that the store has made. An empty value erases the event.
void PutEvent(EventLog& log, EventRevision revision, std::optional<Event> event);

// `living` says when each vPod that exists was created.
ArchivedEvent Archive(std::shared_ptr<const Event> event,
                      const std::map<std::string, Time>& living);

}  // namespace ualink
