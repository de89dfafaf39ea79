// SPDX-License-Identifier: Apache-2.0
// As much of the kernel's API as the transport uses, for one thread in user space. Locks and
// reference counts use the same atomic instructions as the kernel's, so that they cost the same.
#pragma once

#include <assert.h>
#include <errno.h>
#include <linux/types.h>
#include <stdlib.h>
#include <string.h>

#include "tests/model/shim/base.h"
#include "tests/model/shim/list.h"

#define EXPORT_SYMBOL_GPL(symbol) static_assert(true, "")

#ifdef __x86_64__
#define CONFIG_X86_64
#define cpu_feature_enabled(feature) true
#endif
#define instrument_read(memory, size) ((void)0)
#define instrument_write(memory, size) ((void)0)

#define sysfs_streq(a, b) (strcmp(a, b) == 0)

// Tracepoints become functions that do nothing, but the writable one calls `shim_program`.
struct ualink_window_update;
extern void (*shim_program)(struct ualink_window_update* update);
#define trace_ualink_eth_set_window_enabled() (shim_program != NULL)
#define DEFINE_EVENT_WRITABLE(class, name, proto, args, size)    \
  static inline void trace_##name(proto) { shim_program(args); } \
  static_assert(true, "")
#define TP_ARGS(...) __VA_ARGS__
#define TP_PROTO(...) __VA_ARGS__
#define DECLARE_EVENT_CLASS(...) static_assert(true, "")
#define DEFINE_EVENT(class, name, proto, args) \
  static inline void trace_##name(proto) {}    \
  static_assert(true, "")
#define TRACE_EVENT(name, proto, ...)       \
  static inline void trace_##name(proto) {} \
  static_assert(true, "")

// Atomics. While `shim_rival` is set, it runs just before each cmpxchg(), as another CPU could.
typedef struct {
  int counter;
} atomic_t, refcount_t;
typedef struct {
  s64 counter;
} atomic64_t;
extern void (*shim_rival)(void* word);

#define READ_ONCE(x) (*(const volatile typeof(x)*)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x)*)&(x) = (value))
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define smp_mb__before_atomic() ((void)0)
#define smp_mb__after_atomic() ((void)0)
#define xchg(p, value) __atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, new) \
  (shim_rival ? shim_rival(p) : (void)0, __sync_val_compare_and_swap(p, old, new))
#define atomic_read(v) READ_ONCE((v)->counter)
#define atomic_fetch_add(n, v) __sync_fetch_and_add(&((atomic_t*)(v))->counter, n)
#define atomic64_fetch_add(n, v) __sync_fetch_and_add(&((atomic64_t*)(v))->counter, n)
#define atomic64_fetch_inc(v) atomic64_fetch_add(1, v)
#define atomic_inc(v) ((void)atomic_fetch_add(1, v))
#define atomic_dec(v) ((void)atomic_fetch_add(-1, v))
#define atomic_dec_and_test(v) (atomic_fetch_add(-1, v) == 1)

// With one thread, a lock that is taken already is a deadlock.
typedef struct {
  int held;
} spinlock_t, local_lock_t;

static inline void spin_lock(spinlock_t* lock) {
  if (xchg(&lock->held, 1)) abort();
}
#define spin_unlock(lock) smp_store_release(&(lock)->held, 0)
#define spin_lock_init(lock) ((lock)->held = 0)
#define spin_lock_bh spin_lock
#define spin_unlock_bh spin_unlock
#define lockdep_assert_held(lock) assert((lock)->held)
#define lockdep_assert_in_softirq() ((void)0)
#define INIT_LOCAL_LOCK(lock) {0}
#define local_lock(lock) ((void)0)
#define local_unlock(lock) ((void)0)
#define local_bh_disable() ((void)0)
#define local_bh_enable() ((void)0)
#define cond_resched() ((void)0)

#define DEFINE_PER_CPU(type, name) type name
#define per_cpu(name, cpu) (name)
#define this_cpu_ptr(pointer) (pointer)
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < 1; (cpu)++)

// No reader can be running, so a grace period takes no time.
struct rcu_head {
  void* unused[2];
};
#define rcu_read_lock_bh() ((void)0)
#define rcu_read_unlock_bh() ((void)0)
#define rcu_barrier() ((void)0)
#define rcu_dereference_bh(p) READ_ONCE(p)
#define rcu_dereference_protected(p, condition) (p)
#define rcu_assign_pointer(p, value) ((p) = (value))
#define RCU_INIT_POINTER rcu_assign_pointer
#define rcu_replace_pointer(p, value, condition) xchg(&(p), value)
#define call_rcu(head, function) function(head)
#define kfree_rcu(p, field) kfree(p)

// Memory. While `shim_out_of_memory` is set, it says whether each atomic allocation fails.
enum { GFP_KERNEL = 0, __GFP_NOWARN = 0, __GFP_NOMEMALLOC = 0, __GFP_COMP = 0, GFP_ATOMIC = 1 };
extern bool (*shim_out_of_memory)(void);
extern long shim_allocations;  // not yet freed

void* kmalloc(size_t size, int flags);
void* kzalloc(size_t size, int flags);
void kfree(const void* memory);
#define kvzalloc kzalloc
#define kzalloc_node(size, flags, node) kzalloc(size, flags)
#define kvfree kfree
#define kfree_sensitive kfree
#define kvfree_sensitive(memory, size) kfree(memory)
#define kmalloc_size_roundup(size) (2UL << __fls(((size) - 1) | 4))
#define memzero_explicit(memory, size) memset(memory, 0, size)

// Work runs in shim_run_work(), which the model calls after each event.
struct work_struct {
  struct list_head node;
  void (*function)(struct work_struct* work);
};
#define INIT_WORK(work, to) (INIT_LIST_HEAD(&(work)->node), (work)->function = (to))
#define queue_work(queue, work) schedule_work(work)
#define flush_work(work) shim_run_work()
void schedule_work(struct work_struct* work);
void shim_run_work(void);

// The model has its own timers, behind struct ueth_wire_ops, and nothing in it sleeps.
enum hrtimer_restart { HRTIMER_NORESTART };
struct hrtimer {
  u64 unused[8];
};
#define hrtimer_setup(timer, function, clock, mode) ((void)(function))
#define hrtimer_cancel(timer) ((void)0)
struct completion {
  int unused;
};
typedef struct completion wait_queue_head_t;
#define init_completion(completion) ((void)0)
#define complete(completion) ((void)0)
#define init_waitqueue_head(queue) ((void)0)
#define wake_up(queue) ((void)0)
#define wait_event_interruptible_timeout(queue, condition, timeout) ((condition) ? 1 : -EINTR)

// Seeded, so that a run can be repeated.
u64 get_random_u64(void);
#define wait_for_random_bytes() 0
#define ktime_get_real_ns() 1
#define NL_SET_ERR_MSG(extack, text) ((void)0)

// Only named by the core's headers.
typedef unsigned long pgoff_t, pgprot_t;
struct file;
struct vm_area_struct;
struct rhash_head {
  void* unused;
};
struct kref {
  refcount_t count;
};
#define refcount_inc atomic_inc

#include "tests/model/shim/crypto.h"
#include "tests/model/shim/skbuff.h"
