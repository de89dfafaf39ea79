// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <nlohmann/json.hpp>

#include "daemon/node/ualink/driver.h"

namespace ualink {

// A reply to `command`, or a notification, under the names of ualink_netlink.h in lower case.
nlohmann::json ToJson(ualink_cmd command, const Attributes& message);

}  // namespace ualink
