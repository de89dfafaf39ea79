// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/completion_queue.h"

#include <sched.h>

#include <cstdio>

namespace ualink::ofi {
namespace {

// Open MPI's blocking send and MPICH poll without ever yielding. Where ranks outnumber CPUs, each
// message would then wait for the end of a time slice.
constexpr unsigned kEmptyReadsPerYield = 64;

size_t EntryBytes(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_UNSPEC:
    case FI_CQ_FORMAT_CONTEXT:
      return sizeof(fi_cq_entry);
    case FI_CQ_FORMAT_MSG:
      return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
      return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
      return sizeof(fi_cq_tagged_entry);
    default:
      throw Error(-ENOSYS);
  }
}

const char* DescribeError(fid_cq* /*queue*/, int result, const void* /*data*/, char* text,
                          size_t length) {
  if (!text || length == 0) return ualink_strerror(result);
  std::snprintf(text, length, "%s", ualink_strerror(result));
  return text;
}

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, const fi_cq_attr& attributes, void* context)
    : DomainObject(domain, FI_CLASS_CQ, CommonOps<CompletionQueue>(), context),
      entry_bytes_(EntryBytes(attributes.format)) {
  Waiter::Check(attributes.wait_obj);
  static fi_ops_cq table = {
      .size = sizeof(fi_ops_cq),
      .read = Locked<CompletionQueue, &CompletionQueue::Read>,
      .readfrom = Locked<CompletionQueue, &CompletionQueue::ReadFrom>,
      .readerr = Locked<CompletionQueue, &CompletionQueue::ReadError>,
      .sread = Locked<CompletionQueue, &CompletionQueue::Await>,
      .sreadfrom = Locked<CompletionQueue, &CompletionQueue::AwaitFrom>,
      .signal = Locked<CompletionQueue, &CompletionQueue::Signal>,
      .strerror = DescribeError,
  };
  ops = &table;
}

void CompletionQueue::Push(const Completion& completion) {
  completions_.push_back(completion);
  waiter_.Notify();
}

int CompletionQueue::TryWait() {
  waiter_.PrepareToSleep();
  return completions_.empty() ? 0 : -FI_EAGAIN;
}

ssize_t CompletionQueue::ReadFrom(void* entries, size_t count, fi_addr_t* sources) {
  completions_.empty() || count == 0 ? waiter_.Progress() : waiter_.Flush();
  if (completions_.empty()) {
    if (++empty_reads_ % kEmptyReadsPerYield == 0) {
      mutex().unlock();
      sched_yield();
      mutex().lock();
    }
    return -FI_EAGAIN;
  }
  empty_reads_ = 0;
  if (completions_.front().result != 0) return -FI_EAVAIL;
  size_t read = 0;
  for (; read < count && !completions_.empty() && completions_.front().result == 0; ++read) {
    std::memcpy(static_cast<std::byte*>(entries) + read * entry_bytes_, &completions_.front().entry,
                entry_bytes_);
    if (sources) sources[read] = completions_.front().source;
    completions_.pop_front();
  }
  return static_cast<ssize_t>(read);
}

// Field by field, since the caller's structure may be of an older version.
ssize_t CompletionQueue::ReadError(fi_cq_err_entry* error, uint64_t /*flags*/) {
  if (completions_.empty() || completions_.front().result == 0) return -FI_EAGAIN;
  const Completion& failed = completions_.front();
  error->op_context = failed.entry.op_context;
  error->flags = failed.entry.flags;
  error->len = failed.entry.len;
  error->buf = failed.entry.buf;
  error->data = failed.entry.data;
  error->tag = failed.entry.tag;
  error->olen = failed.overflow;
  error->err = ErrnoOf(failed.result);
  error->prov_errno = failed.result;
  if (std::exchange(error->err_data_size, 0) == 0) error->err_data = nullptr;
  completions_.pop_front();
  return 1;
}

ssize_t CompletionQueue::AwaitFrom(void* entries, size_t count, fi_addr_t* sources,
                                   const void* /*condition*/, int timeout_ms) {
  waiter_.Wait(mutex(), timeout_ms, [&] { return !completions_.empty() || signaled_; });
  if (completions_.empty()) signaled_ = false;
  return ReadFrom(entries, count, sources);
}

int CompletionQueue::Signal() {
  signaled_ = true;
  waiter_.Notify();
  return 0;
}

}  // namespace ualink::ofi
