// SPDX-License-Identifier: Apache-2.0
#pragma once

// Compares two versions of the vPods, for dry runs, events and the status.

#include <map>
#include <optional>
#include <vector>

#include "daemon/fabric/model/snapshot.h"

namespace ualink {

// Such as "accelerators 0-3".
std::string NameAccelerators(const IdSet& ids);

// How callers would see one vPod change. Null stands for one that does not exist.
std::optional<Difference> Compare(const VpodRecord* before, const VpodRecord* after);

// The same for all live vPods, matched by name.
std::vector<Difference> Compare(const std::map<VpodId, VpodRecord>& before,
                                const std::map<VpodId, VpodRecord>& after);

}  // namespace ualink
