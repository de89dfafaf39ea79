// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <memory>

#include "daemon/manager/store/store.h"

namespace ualink {

// Locks the directory and opens the database in it, or makes one if there is none. A file that is
// damaged, foreign or too new is an error, and stays as it is.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& directory);

}  // namespace ualink
