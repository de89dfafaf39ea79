// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/node/agent/backend.h"

namespace ualink {

// A read-only wrapper: no Configure, probe or all-reduce reaches `backend`. A back end that writes
// on its own initiative must check observe_only itself.
std::unique_ptr<Backend> OnlyObserving(std::unique_ptr<Backend> backend);

}  // namespace ualink
