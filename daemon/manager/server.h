// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/rpc/server.h"

namespace ualink {

class Manager;

// The public API.
NamedService FabricApi(Manager& manager);
// The node protocol.
NamedService NodeApi(Manager& manager);

}  // namespace ualink
