// SPDX-License-Identifier: Apache-2.0
//
// The hardware's health, from OpenConfig's platform and transceiver models.
#pragma once

#include <vector>

#include "common/domain/measurement.h"
#include "common/net/switches/openconfig/once_reader.h"

namespace ualink::openconfig {

class HealthReader {
 public:
  explicit HealthReader(OnceReader& reader);

  // As Dialect::ReadHealth.
  absl::Status Read(SwitchHealth& health);

 private:
  OnceReader& reader_;
  std::vector<oc::Path> paths_;  // Those that the target has not refused.
};

}  // namespace ualink::openconfig
