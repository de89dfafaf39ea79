// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/base/yaml_file.h"
#include "daemon/fabric/model/settings.h"

namespace ualink {

// The keys of the manager's file that say how the rack is rented out.
void ReadTenancy(YamlMap& file, Settings& settings);

}  // namespace ualink
