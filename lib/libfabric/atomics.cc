// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/atomics.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>

namespace ualink::ofi {
namespace {

std::optional<ualink_atomic_op> TranslateOp(AtomicCall call, fi_op op, bool is_signed) {
  if ((call == AtomicCall::kCompare) != (op == FI_CSWAP)) return std::nullopt;
  switch (op) {
    case FI_MIN:
      return is_signed ? UALINK_ATOMIC_SMIN : UALINK_ATOMIC_UMIN;
    case FI_MAX:
      return is_signed ? UALINK_ATOMIC_SMAX : UALINK_ATOMIC_UMAX;
    case FI_SUM:
      return UALINK_ATOMIC_ADD;
    case FI_BOR:
      return UALINK_ATOMIC_OR;
    case FI_BAND:
      return UALINK_ATOMIC_AND;
    case FI_BXOR:
      return UALINK_ATOMIC_XOR;
    case FI_ATOMIC_READ:
      return call == AtomicCall::kFetch ? std::optional(UALINK_ATOMIC_OR) : std::nullopt;
    case FI_ATOMIC_WRITE:
      return UALINK_ATOMIC_SWAP;
    case FI_CSWAP:
      return UALINK_ATOMIC_CSWAP;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<AtomicOperation> TranslateAtomic(AtomicCall call, fi_datatype type, fi_op op) {
  const bool narrow = type == FI_INT32 || type == FI_UINT32;
  if (!narrow && type != FI_INT64 && type != FI_UINT64) return std::nullopt;
  const auto translated = TranslateOp(call, op, type == FI_INT32 || type == FI_INT64);
  if (!translated) return std::nullopt;
  return AtomicOperation{.op = *translated, .width = narrow ? 4U : 8U};
}

int QueryAtomic(fid_domain* /*domain*/, fi_datatype type, fi_op op, fi_atomic_attr* attributes,
                uint64_t flags) {
  if (flags != 0 && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC) return -FI_EOPNOTSUPP;
  const AtomicCall call = flags == 0                 ? AtomicCall::kPlain
                          : flags == FI_FETCH_ATOMIC ? AtomicCall::kFetch
                                                     : AtomicCall::kCompare;
  const auto operation = TranslateAtomic(call, type, op);
  if (!operation) return -FI_EOPNOTSUPP;
  if (attributes) *attributes = {.count = Engine::kMaxAtomicWords, .size = operation->width};
  return 0;
}

}  // namespace ualink::ofi
