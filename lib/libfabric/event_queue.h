// SPDX-License-Identifier: Apache-2.0
// An event queue that stays empty: every control operation of this provider is synchronous. Many
// programs open one all the same.
#pragma once

#include <poll.h>

#include "lib/libfabric/domain.h"

namespace ualink::ofi {

class EventQueue : public Object<fid_eq> {
 public:
  EventQueue(Fabric& fabric, const fi_eq_attr& attributes, void* context)
      : Object(FI_CLASS_EQ, CommonOps<EventQueue>(), context), fabric_(fabric) {
    if (attributes.flags & FI_WRITE) throw Error(-ENOSYS);
    static fi_ops_eq table = {
        .size = sizeof(fi_ops_eq),
        .read = [](fid_eq*, uint32_t*, void*, size_t, uint64_t) -> ssize_t { return -FI_EAGAIN; },
        .readerr = [](fid_eq*, fi_eq_err_entry*, uint64_t) -> ssize_t { return -FI_EAGAIN; },
        .write = Unsupported,
        .sread = [](fid_eq*, uint32_t*, void*, size_t, int timeout_ms, uint64_t) -> ssize_t {
          poll(nullptr, 0, timeout_ms);
          return -FI_EAGAIN;
        },
        .strerror = [](fid_eq*, int result, const void*, char*,
                       size_t) { return ualink_strerror(result); },
    };
    ops = &table;
  }

  static std::mutex& mutex() { return Fabric::mutex(); }

 private:
  Use<Fabric> fabric_;
};

}  // namespace ualink::ofi
