// SPDX-License-Identifier: Apache-2.0
#pragma once

// Cuts values and batches to the sizes that etcd takes.

#include <vector>

#include "daemon/manager/store/store.h"

namespace ualink::etcd {

// Unless told otherwise, etcd takes 128 operations and 1.5 MiB in a transaction.
inline constexpr size_t kMaxWritesInTxn = 120;
inline constexpr size_t kMaxBytesInTxn = 1 << 20;
inline constexpr size_t kMaxBytesInValue = 256 << 10;

// How many further parts each long value has.
using PartCounts = std::map<std::string, size_t>;

// From the store's keys to etcd's. Brings `counts` up to date. The history's values stay whole.
Store::Batch SplitValues(const Store::Batch& batch, PartCounts& counts);
// The reverse, for all of a domain's keys. Fills `counts`.
absl::StatusOr<Store::Contents> JoinValues(Store::Contents stored, PartCounts& counts);

// Each fits a transaction, with a prefix of this length before its keys.
std::vector<Store::Batch> Group(const Store::Batch& writes, size_t prefix_bytes);

// A batch too large for one transaction is first written in pieces under "staged/". It is committed
// once `commit_marker` is written too.
struct Staged {
  Store::Batch pieces;
  Store::Batch commit_marker;
};
Staged Stage(const Store::Batch& writes);
// The staged writes among a domain's keys, if they have a commit marker; usually none.
absl::StatusOr<Store::Batch> Unstage(const Store::Contents& stored);

}  // namespace ualink::etcd
