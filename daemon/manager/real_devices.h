// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/manager/config.h"
#include "daemon/manager/ha/device_backend.h"

namespace ualink {

// A rack on the network: the manager dials its switches over gNMI, and its node agents dial in.
// `config` outlives the result.
std::unique_ptr<DeviceBackend> MakeRealDevices(const ManagerConfig& config);

}  // namespace ualink
