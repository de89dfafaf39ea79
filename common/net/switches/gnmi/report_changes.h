// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/domain/devices.h"

namespace ualink::switches {

// What turns one whole report into the next.
SwitchReport Changes(const SwitchReport& before, const SwitchReport& after);

}  // namespace ualink::switches
