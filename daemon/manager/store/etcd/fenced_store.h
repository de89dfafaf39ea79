// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/manager/store/election.h"
#include "daemon/manager/store/etcd/mirror.h"

namespace ualink::etcd {

struct Fence {
  Election& election;
  LeadershipId leadership;  // The revision at which the key "leader" was written.
};

// The store of one leadership. Each write requires the key "leader" to be unchanged, so a deposed
// leader writes nothing. `entries` are from that revision or later. It first finishes any change
// that the last leader had staged. It resigns if etcd has not confirmed a write after `timeout`.
absl::StatusOr<std::unique_ptr<Store>> OpenFencedStore(Client& client, std::string prefix,
                                                       Fence fence, Entries entries,
                                                       Clock::duration timeout);

}  // namespace ualink::etcd
