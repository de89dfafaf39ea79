// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>

#include "daemon/node/agent/backend.h"
#include "daemon/node/agent/config.h"

namespace ualink {

// The back end for AMD's UALoE accelerators. `on_change` is called, from another thread, when Read
// may give something new.
absl::StatusOr<std::unique_ptr<Backend>> OpenAmdBackend(const NodeConfig& config,
                                                        const std::function<void()>& on_change);

}  // namespace ualink
