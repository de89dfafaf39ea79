// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/status.h"
#include "daemon/common/address.h"

namespace ualink {

// For a Unix socket, makes its directory and checks that the path is free: gRPC would take over the
// socket of a running server without a word.
absl::Status PrepareToListen(const Address& address);

}  // namespace ualink
