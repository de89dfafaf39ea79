// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/counter.h"

namespace ualink::ofi {

Counter::Counter(Domain& domain, const fi_cntr_attr& attributes, void* context)
    : DomainObject(domain, FI_CLASS_CNTR, CommonOps<Counter>(), context) {
  if (attributes.events != FI_CNTR_EVENTS_COMP) throw Error(-ENOSYS);
  Waiter::Check(attributes.wait_obj);
  static fi_ops_cntr table = {
      .size = sizeof(fi_ops_cntr),
      .read = Locked<Counter, &Counter::Read<&Counter::successes_>>,
      .readerr = Locked<Counter, &Counter::Read<&Counter::failures_>>,
      .add = Locked<Counter, &Counter::Add<&Counter::successes_>>,
      .set = Locked<Counter, &Counter::Set<&Counter::successes_>>,
      .wait = Locked<Counter, &Counter::Wait>,
      .adderr = Locked<Counter, &Counter::Add<&Counter::failures_>>,
      .seterr = Locked<Counter, &Counter::Set<&Counter::failures_>>,
  };
  ops = &table;
}

int Counter::TryWait() {
  waiter_.PrepareToSleep();
  const bool changed =
      successes_.now != successes_.last_read || failures_.now != failures_.last_read;
  successes_.last_read = successes_.now;
  failures_.last_read = failures_.now;
  return changed ? -FI_EAGAIN : 0;
}

int Counter::Wait(uint64_t threshold, int timeout_ms) {
  const uint64_t failures = failures_.now;
  if (!waiter_.Wait(mutex(), timeout_ms,
                    [&] { return successes_.now >= threshold || failures_.now != failures; })) {
    return -FI_ETIMEDOUT;
  }
  return successes_.now >= threshold ? 0 : -FI_EAVAIL;
}

}  // namespace ualink::ofi
