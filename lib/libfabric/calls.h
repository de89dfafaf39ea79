// SPDX-License-Identifier: Apache-2.0
// An endpoint's tables of functions.
#pragma once

#include <rdma/fi_endpoint.h>

namespace ualink::ofi {

void SetEndpointOps(fid_ep& endpoint);

}  // namespace ualink::ofi
