// SPDX-License-Identifier: Apache-2.0
#pragma once

// The backup file's format, which is the same for any store.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/domain/api_limits.h"
#include "daemon/fabric/model/intent.h"

namespace ualink {

// Leaves out idempotency records.
std::string EncodeBackup(const Intent& intent);

// An error is a phrase that says what is wrong with it.
absl::StatusOr<Intent> DecodeBackup(std::string_view bytes);

}  // namespace ualink
