// SPDX-License-Identifier: Apache-2.0
#pragma once

// The agent's side of the node protocol, in the fabric's types.

#include "absl/status/statusor.h"
#include "common/domain/devices.h"

namespace ualink::node::v1 {
class Configure;
class NodeMessage;
}  // namespace ualink::node::v1

namespace ualink::sim {

void Encode(const NodeHello& hello, node::v1::NodeMessage& message);
void Encode(const NodeUpdate& update, node::v1::NodeMessage& message);
absl::StatusOr<AcceleratorConfig> Decode(const node::v1::Configure& request);

}  // namespace ualink::sim
