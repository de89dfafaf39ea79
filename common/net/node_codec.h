// SPDX-License-Identifier: Apache-2.0
#pragma once

// Between the node protocol's messages and the fabric's types. What a node sends is checked here.

#include "absl/status/statusor.h"
#include "common/domain/devices.h"

namespace ualink::node::v1 {
class AcceleratorConfig;
class Configure;
class Hello;
class Update;
}  // namespace ualink::node::v1

namespace ualink {

absl::StatusOr<NodeHello> Decode(const node::v1::Hello& hello);
absl::StatusOr<NodeUpdate> Decode(const node::v1::Update& update);
void Encode(const AcceleratorConfig& config, node::v1::AcceleratorConfig& out);
// With the secret, if there is one.
void Encode(const std::string& guid, const AcceleratorConfig& config, node::v1::Configure& out);

}  // namespace ualink
