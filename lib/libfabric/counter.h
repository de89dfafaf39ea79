// SPDX-License-Identifier: Apache-2.0
// A counter of an endpoint's own operations that have succeeded, and of those that have failed.
#pragma once

#include "lib/libfabric/domain.h"
#include "lib/libfabric/waiter.h"

namespace ualink::ofi {

class Counter : public DomainObject<fid_cntr> {
 public:
  Counter(Domain& domain, const fi_cntr_attr& attributes, void* context);

  Waiter& waiter() { return waiter_; }
  void Count(bool failed) { failed ? Add<&Counter::failures_>(1) : Add<&Counter::successes_>(1); }
  int Control(int command, void* argument) { return waiter_.Control(command, argument); }
  // fi_trywait()
  int TryWait();

 private:
  struct Value {
    uint64_t now = 0;
    uint64_t last_read = 0;
  };

  template <Value Counter::* Which>
  uint64_t Read() {
    waiter_.Progress();
    return (this->*Which).last_read = (this->*Which).now;
  }

  template <Value Counter::* Which>
  int Set(uint64_t value) {
    (this->*Which).now = value;
    waiter_.Notify();
    return 0;
  }

  template <Value Counter::* Which>
  int Add(uint64_t value) {
    return Set<Which>((this->*Which).now + value);
  }

  int Wait(uint64_t threshold, int timeout_ms);

  Waiter waiter_;
  Value successes_;
  Value failures_;
};

}  // namespace ualink::ofi
