// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

// Limits of the API that both the manager and its clients act on.
namespace ualink {

inline constexpr size_t kMaxBackupBytes = 64 << 20;
inline constexpr uint32_t kMaxPageSize = 10'000;
inline constexpr uint32_t kMaxFloorDenominator = 10'000;
inline constexpr int kMaxFailedLinks = 10'000;  // Listed by ProbeVpod.

}  // namespace ualink
