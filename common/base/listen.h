// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/status.h"
#include "common/base/address.h"

namespace ualink {

// For a Unix socket, makes its directory and checks that the path is free: a socket may be replaced
// only if its server is gone.
absl::Status PrepareToListen(const Address& address);

}  // namespace ualink
