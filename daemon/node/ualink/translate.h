// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/statusor.h"
#include "daemon/node/ualink/driver.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {

// Converts between the node protocol and the driver. Refuses a value that does not fit the driver's
// narrower field.
absl::StatusOr<Driver::Settings> ToSettings(const node::v1::AcceleratorConfig& config);
node::v1::AcceleratorConfig ToConfig(const Driver::Settings& settings);

// For Accelerator.warning. Empty if there are none.
std::string WarnOfOldPeers(const IdBitmap& peers);

}  // namespace ualink
