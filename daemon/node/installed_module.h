// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

namespace ualink {

// The version of the file that modprobe would load for `module`. `directory` stands in for
// /lib/modules/RELEASE of the running kernel.
std::optional<std::string> InstalledModuleVersion(const char* module,
                                                  const char* directory = nullptr);

}  // namespace ualink
