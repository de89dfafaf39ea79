// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "integrations/kubernetes/controller/cluster.h"
#include "integrations/kubernetes/controller/vpods.h"

namespace ualink::dra {

// Fills each node's ResourceSlice with those of its accelerators that a new job may have. The
// slices of a rack whose manager does not answer stay as they are. Gives what is amiss.
absl::Status PublishOffers(Cluster& cluster, const Objects<Slice>& slices, const Racks& racks,
                           const Vpods& vpods);

}  // namespace ualink::dra
