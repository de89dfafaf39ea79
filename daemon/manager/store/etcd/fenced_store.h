// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/manager/store/election.h"
#include "daemon/manager/store/etcd/mirror.h"

namespace ualink::etcd {

struct Fence {
  Election& election;
  Win win;  // The revision at which the key "leader" was written.
};

// The store of one win, whose every write depends on the key "leader" being unchanged. `entries`
// are from that revision or later. It first finishes any change that the last leader had staged.
// A write that etcd has not confirmed after `patience` gives the win up.
absl::StatusOr<std::unique_ptr<Store>> OpenFencedStore(Client& client, std::string prefix,
                                                       Fence fence, Entries entries,
                                                       Clock::duration patience);

}  // namespace ualink::etcd
