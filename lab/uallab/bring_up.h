// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sim/rack.h"

namespace ualink::lab {

// LoadRack, and the lab's own limit of size.
absl::StatusOr<Rack> LoadLabRack(const std::string& path);
// The rack that BringUp built in this virtual machine.
absl::StatusOr<Rack> LoadRunningRack();

// Builds the rack, starts its daemons, and waits until the manager has discovered it.
absl::Status BringUp(const std::string& rack_path);

}  // namespace ualink::lab
