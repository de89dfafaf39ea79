// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>

#include "daemon/node/agent/backend.h"
#include "daemon/node/agent/config.h"

namespace ualink {

// The back end for ualink.ko. It creates the accelerators that the kernel lacks, and binds each
// port whenever its device appears, unless it only observes. `on_change` is called, from another
// thread, when Read may give something new.
absl::StatusOr<std::unique_ptr<Backend>> OpenUalinkBackend(const NodeConfig& config,
                                                           const std::function<void()>& on_change);

}  // namespace ualink
