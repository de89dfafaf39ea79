// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/port_settings.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/domain/planes.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {

absl::StatusOr<std::vector<PortSettings>> PortsOf(const node::v1::AcceleratorConfig& config,
                                                  size_t most) {
  RETURN_IF_ERROR(CheckAtMost("the number of ports", config.ports_size(), most));
  std::vector<PortSettings> ports;
  for (const node::v1::PortConfig& port : config.ports()) {
    RETURN_IF_ERROR(CheckAtMost("a plane", port.plane(), kHighestPlane));
    ports.push_back({.drained = port.drained(), .weight = std::max(1U, port.weight())});
    if (port.has_plane()) ports.back().plane = PlaneId(static_cast<uint16_t>(port.plane()));
  }
  for (const node::v1::PathException& exception : config.exceptions()) {
    RETURN_IF_ERROR(CheckAtMost("a peer's ID", exception.peer_id(), kMaxAccelerators - 1));
    for (PortSettings& port : ports) {
      if (port.plane && port.plane->value() == exception.plane()) {
        port.avoid.set(exception.peer_id());
      }
    }
  }
  return ports;
}

absl::Status CheckAtMost(std::string_view what, size_t value, size_t most) {
  if (value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format("{} is {}, above {}", what, value, most));
}

}  // namespace ualink
