// SPDX-License-Identifier: Apache-2.0
#pragma once

// The intent as keys and values, the same in any store.

#include "daemon/fabric/intent.h"
#include "daemon/store/store.h"

namespace ualink {

// Unimplemented if a newer release wrote them, DataLoss if they make no sense.
absl::StatusOr<Intent> DecodeIntent(const Store::Contents& contents);
Store::Batch EncodeChange(const IntentChange& change);

// Nothing if the store is empty.
absl::StatusOr<std::optional<Intent>> LoadIntent(Store& store);

absl::Status CommitIntent(Store& store, const IntentChange& change);

}  // namespace ualink
