// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/statusor.h"
#include "daemon/node/ualink/driver.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {

// Between the node protocol and the driver. Refuses what would not survive the narrowing.
absl::StatusOr<Driver::Settings> ToSettings(const node::v1::AcceleratorConfig& config);
node::v1::AcceleratorConfig ToConfig(const Driver::Settings& settings);

}  // namespace ualink
