// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model/model.h"

namespace ualink {

// Acts on every deadline that has passed.
void ExpireDeadlines(Model& model);

}  // namespace ualink
