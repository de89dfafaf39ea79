// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "common/domain/measurement.h"
#include "daemon/node/agent/genl_socket.h"

namespace ualink {

// Reads network devices through the kernel's ethtool interface. Not for two threads at once.
class Ethtool {
 public:
  static absl::StatusOr<Ethtool> Open();

  // What `ethtool -m` and `ethtool -I --show-fec` show. Many drivers offer neither.
  PortHealth ReadHealth(uint32_t ifindex);

 private:
  explicit Ethtool(GenlSocket socket) : socket_(std::move(socket)) {}
  NlMessage NewRequest(uint8_t command, int header, uint32_t ifindex, uint32_t flags) const;

  GenlSocket socket_;
};

}  // namespace ualink
