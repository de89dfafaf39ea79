// SPDX-License-Identifier: Apache-2.0
// libfabric's atomic operations that the fabric itself has: those on integers of 4 and 8 bytes.
#pragma once

#include <rdma/fi_domain.h>

#include <optional>

#include "lib/libfabric/engine.h"

namespace ualink::ofi {

// Which of fi_atomic(), fi_fetch_atomic() and fi_compare_atomic().
enum class AtomicCall { kPlain, kFetch, kCompare };

// Its operands are zero. Of FI_ATOMIC_READ, which runs as a load, only the width counts.
std::optional<AtomicOperation> TranslateAtomic(AtomicCall call, fi_datatype type, fi_op op);

// fi_query_atomic()
int QueryAtomic(fid_domain* domain, fi_datatype type, fi_op op, fi_atomic_attr* attributes,
                uint64_t flags);

}  // namespace ualink::ofi
