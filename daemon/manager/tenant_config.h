// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/base/yaml_file.h"
#include "daemon/fabric/model/settings.h"

namespace ualink {

// Reads the configuration keys for tenants, node sharing and key lifetime.
void ReadTenancy(YamlMap& file, Settings& settings);

}  // namespace ualink
