// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>

namespace ualink {

inline constexpr size_t kMaxBackupBytes = 64 << 20;

}  // namespace ualink
