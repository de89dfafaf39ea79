// SPDX-License-Identifier: Apache-2.0
// A completion queue. It grows as needed, so it never overruns.
#pragma once

#include <deque>

#include "lib/libfabric/domain.h"
#include "lib/libfabric/waiter.h"

namespace ualink::ofi {

struct Completion {
  // Each of the shorter formats is the start of this one.
  fi_cq_tagged_entry entry = {};
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  int result = 0;  // of libualink, or a negative errno
  size_t overflow = 0;
  bool wanted = true;  // if not, only a failure is reported
};

class CompletionQueue : public DomainObject<fid_cq> {
 public:
  CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context);

  Waiter& waiter() { return waiter_; }
  void Push(const Completion& completion);
  int Control(int command, void* argument) { return waiter_.Control(command, argument); }
  // fi_trywait()
  int TryWait();

 private:
  ssize_t Read(void* entries, size_t count) { return ReadFrom(entries, count, nullptr); }
  ssize_t ReadFrom(void* entries, size_t count, fi_addr_t* sources);
  ssize_t ReadError(fi_cq_err_entry* error, uint64_t flags);
  ssize_t Await(void* entries, size_t count, const void* condition, int timeout_ms) {
    return AwaitFrom(entries, count, nullptr, condition, timeout_ms);
  }
  ssize_t AwaitFrom(void* entries, size_t count, fi_addr_t* sources, const void* condition,
                    int timeout_ms);
  int Signal();

  size_t entry_bytes_;
  Waiter waiter_;
  std::deque<Completion> completions_;
  unsigned empty_reads_ = 0;  // in a row
  bool signaled_ = false;
};

}  // namespace ualink::ofi
