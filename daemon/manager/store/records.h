// SPDX-License-Identifier: Apache-2.0
#pragma once

// The intent as keys and values, the same in any store.

#include <functional>

#include "daemon/fabric/model/intent.h"
#include "daemon/manager/store/store.h"

namespace ualink {

namespace store::v1 {
class Event;
}

// Unimplemented if a newer release wrote them, DataLoss if they make no sense.
absl::StatusOr<Intent> DecodeIntent(const Store::Contents& contents);
// All but `change.archived`: see ArchiveWriter.
Store::Batch EncodeChange(const IntentChange& change);

store::v1::Event EncodeEvent(const Event& event);
// Replaces all of `event`, and reuses its memory.
void DecodeEvent(const store::v1::Event& in, Event& event);

// Each from the one record that `read` is asked for. Nothing if that is empty or damaged.
using ReadRecord = std::function<std::string(const std::string& key)>;
Term DecodeTerm(const ReadRecord& read);
RevocationRecords DecodeRevocations(const ReadRecord& read);

// Nothing if the store is empty.
absl::StatusOr<std::optional<Intent>> LoadIntent(Store& store);

absl::Status CommitIntent(Store& store, const IntentChange& change);

// The parts, vPods, drains, events, history and revocations as one value.
std::string EncodeRecords(const Intent& intent);
absl::StatusOr<Intent> DecodeRecords(std::string_view bytes);

// SHA-256, which an idempotency record keeps in place of the request.
std::string DigestOf(const std::string& request);

}  // namespace ualink
