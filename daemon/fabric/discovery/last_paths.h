// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/fabric/model/model.h"

namespace ualink {

// A faulty link is better than none. Keeps those in use without which two members would share no
// path.
void SpareLastPaths(Model& model, Vpod& vpod);

}  // namespace ualink
