// SPDX-License-Identifier: Apache-2.0
//
// The manager's SwitchDriver for gNMI: it connects, reconnects with back-off, and orders writes.
#pragma once

#include <memory>
#include <string>

#include "common/net/switches/gnmi/access.h"
#include "common/net/switches/gnmi/timing.h"
#include "daemon/manager/core/switch_driver.h"

namespace ualink::switches {

// A driver for a gNMI target of any dialect.
std::unique_ptr<SwitchDriver> Dial(const std::string& address, const Access& access, Term term,
                                   bool claim, SwitchListener& listener, const Timing& timing = {});

}  // namespace ualink::switches
