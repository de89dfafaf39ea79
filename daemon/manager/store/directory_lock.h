// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"

namespace ualink {

// Makes the directory if need be, and holds it until the descriptor is closed. If another process
// has it, the error says which.
absl::StatusOr<UniqueFd> LockDirectory(const std::filesystem::path& directory);

}  // namespace ualink
