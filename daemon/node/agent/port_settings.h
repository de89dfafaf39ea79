// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/id_bitmap.h"

namespace ualink {

namespace node::v1 {
class AcceleratorConfig;
}

// What the manager wants of one port, as every back end takes it.
struct PortSettings {
  std::optional<PlaneId> plane;
  bool drained = false;
  uint32_t weight = 1;
  IdBitmap avoid;  // Peers not to send to.

  bool operator==(const PortSettings&) const = default;
};

absl::StatusOr<std::vector<PortSettings>> PortsOf(const node::v1::AcceleratorConfig& config,
                                                  size_t most);

absl::Status CheckAtMost(std::string_view what, size_t value, size_t most);

}  // namespace ualink
