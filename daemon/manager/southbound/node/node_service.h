// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/rpc/server.h"

namespace ualink {

class Manager;

// The service that node agents dial.
NamedService NodeApi(Manager& manager);

}  // namespace ualink
