// SPDX-License-Identifier: Apache-2.0
#pragma once

// Admits nodes, and updates the model from their reports.

#include "daemon/fabric/model/model.h"

namespace ualink {

// An error says why the node is kept out. Success ends any earlier session of that slot.
absl::Status AdmitNode(Model& model, const NodeHello& hello);

// After an error the caller ends the session.
absl::Status UpdateNode(Model& model, Node& node, const NodeUpdate& update);

void HandleNodeLoss(Model& model, Node& node);

// The accelerator refuses its configuration, or does not confirm it.
void SetWriteError(Model& model, Accelerator& accelerator, const Explanation& error);

// No accelerator that is removed may be in a vPod, or leaving one.
void RemoveAccelerator(Model& model, Accelerator& accelerator);
void RemoveNode(Model& model, Node& node);

}  // namespace ualink
