// SPDX-License-Identifier: Apache-2.0
#pragma once

// Decodes the memory of a pluggable module or cable: SFP (SFF-8472), QSFP (SFF-8636), and QSFP-DD,
// OSFP and their kin (CMIS).

#include <cstdint>
#include <functional>
#include <string>

#include "common/domain/measurement.h"

namespace ualink {

// A module's memory is read in halves of 128 bytes. The upper one shows a choice of pages.
struct ModuleHalf {
  static constexpr uint32_t kBytes = 128;

  uint32_t offset = 0;  // 0 or kBytes.
  uint8_t page = 0;
  uint8_t i2c_address = 0x50;
};

// Gives nothing if the half cannot be read.
using ModuleReader = std::function<std::string(ModuleHalf)>;

// The module's identity, temperature and light, as far as it has them.
PortHealth ReadTransceiver(const ModuleReader& read);

}  // namespace ualink
