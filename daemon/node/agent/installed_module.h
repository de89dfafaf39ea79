// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

namespace ualink {

// The version of the file that modprobe would load for `module` into the running kernel.
std::optional<std::string> InstalledModuleVersion(const char* module);

}  // namespace ualink
