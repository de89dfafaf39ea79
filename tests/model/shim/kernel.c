// SPDX-License-Identifier: Apache-2.0
#include "tests/model/shim/kernel.h"

void (*shim_program)(struct ualink_window_update* update);
void (*shim_rival)(void* word);
bool (*shim_out_of_memory)(void);
long shim_allocations;

static LIST_HEAD(pending_work);

void* kmalloc(size_t size, int flags) {
  if (flags == GFP_ATOMIC && shim_out_of_memory && shim_out_of_memory()) return NULL;
  ++shim_allocations;
  return malloc(size);
}

void* kzalloc(size_t size, int flags) {
  void* memory = kmalloc(size, flags);
  return memory ? memset(memory, 0, size) : NULL;
}

void kfree(const void* memory) {
  shim_allocations -= memory != NULL;
  free((void*)memory);
}

void schedule_work(struct work_struct* work) { list_move_tail(&work->node, &pending_work); }

void shim_run_work(void) {
  while (!list_empty(&pending_work)) {
    struct work_struct* work = list_first_entry(&pending_work, struct work_struct, node);
    list_del(&work->node);
    INIT_LIST_HEAD(&work->node);
    work->function(work);
  }
}

u64 get_random_u64(void) {
  static unsigned short state[3];
  return (u64)jrand48(state) << 32 ^ (u64)jrand48(state);
}
