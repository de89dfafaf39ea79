// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/settings.h"

namespace ualink {

// Without `insecure`, a file that would have the manager dial off this machine is refused.
absl::StatusOr<Settings> LoadConfig(const std::string& path, bool insecure);

}  // namespace ualink
