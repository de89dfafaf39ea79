// SPDX-License-Identifier: Apache-2.0
#pragma once

// The intent as one file, the same from any store.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "daemon/fabric/intent.h"

namespace ualink {

inline constexpr size_t kMaxBackupBytes = 64 << 20;

// Leaves out receipts and events.
std::string EncodeBackup(const Intent& intent);

// An error is a phrase that says what is wrong with it.
absl::StatusOr<Intent> DecodeBackup(std::string_view bytes);

}  // namespace ualink
