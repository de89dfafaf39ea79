// SPDX-License-Identifier: Apache-2.0
// fi_getinfo(): what the provider offers, on which accelerators, and whether that meets the hints.
#pragma once

#include <rdma/fabric.h>

namespace ualink::ofi {

int GetInfo(uint32_t version, const char* node, const char* service, uint64_t flags,
            const fi_info* hints, fi_info** list);

}  // namespace ualink::ofi
