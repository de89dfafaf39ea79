// SPDX-License-Identifier: Apache-2.0
#pragma once

// Loads the model from the stored records, and saves its changes.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Fills an empty model. Fails if the records contradict each other.
absl::Status Restore(Model& model, const Intent& intent);

// Makes the record the vPod's, and points its members and leavers at it.
void PutVpod(Model& model, VpodId id, const VpodRecord& record);

// Records which tenant last used the node.
void SetTenant(Model& model, Node& node, const std::string& tenant);

// The part's record in the change, to be edited. It starts as the model's.
NodeRecord& RecordIn(IntentChange& change, const Node& node);
PortRecord& RecordIn(IntentChange& change, const Port& port);

// Which rack a state is for, such as: domain "rack1" with profile "ualoe".
std::string Describe(const FabricRecord& fabric);

// The parts, vPods and drains as they would be stored.
Intent IntentOf(const Model& model);

// Stores `change` and its `events`, and with them whatever else is unsaved. Logs the events.
absl::Status Save(Model& model, IntentChange change, const std::vector<Event>& events = {});

// Stores `successor` in place of everything but the idempotency records and events, to which
// `change` may add.
absl::Status Replace(const Model& model, const Intent& successor, IntentChange change);

}  // namespace ualink
