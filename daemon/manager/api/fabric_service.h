// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/rpc/server.h"

namespace ualink {

class Manager;

// The public API.
NamedService FabricApi(Manager& manager);

}  // namespace ualink
