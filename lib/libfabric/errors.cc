// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/errors.h"

#include <cstdio>

namespace ualink::ofi {

int ErrnoOf(int result) {
  if (result == -ENOENT || result == -EKEYREVOKED) return FI_ECONNRESET;
  if (result == -ENOKEY) return FI_ENOKEY;
  if (result == -EMSGSIZE) return FI_ETRUNC;
  if (result <= 0) return -result;
  switch (ualink_result_status(result)) {
    case UALINK_STATUS_OUT_OF_RANGE:
    case UALINK_STATUS_DENIED:
      return FI_EACCES;
    case UALINK_STATUS_MISALIGNED:
      return FI_EINVAL;
    case UALINK_STATUS_REVOKED:
    case UALINK_STATUS_PEER_RESET:
      return FI_ECONNRESET;
    case UALINK_STATUS_NOT_MEMBER:
      return FI_EHOSTUNREACH;
    case UALINK_STATUS_TIMED_OUT:
      return FI_ETIMEDOUT;
    case UALINK_STATUS_NO_DEVICE:
      return FI_ENODEV;
    case UALINK_STATUS_NO_MEMORY:
      return FI_ENOMEM;
    default:
      return FI_EIO;
  }
}

void Complain(const std::string& what) {
  std::fprintf(stderr, "libfabric provider ualink: %s\n", what.c_str());
}

void Complain(const std::string& what, int result) {
  Complain(what + ": " + ualink_strerror(result) + (result == -EMFILE ? "; raise ulimit -n" : ""));
}

int CheckSystemCall(int returned) {
  if (returned < 0) throw Error(-errno);
  return returned;
}

}  // namespace ualink::ofi
