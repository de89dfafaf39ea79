// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "daemon/node/backend.h"

namespace ualink {

// Passes on only what reads: no Configure, probe or all-reduce reaches `backend`. What a back end
// writes unasked, it has to leave out by itself.
std::unique_ptr<Backend> OnlyObserving(std::unique_ptr<Backend> backend);

}  // namespace ualink
