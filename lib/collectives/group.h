/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One rank of a group. It exports a window in which each other rank has buffers of its own, so all
 * data takes one hop: a store into such a buffer, and a signal that sets the buffer's flag.
 */
#pragma once

#include <endian.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <ualink/group.h>

#include "lib/objects.h"

/*
 * A rank sends step s once it has read step s - 2, which the others sent once they had read s - 4.
 * So with four buffers for each rank, collectives need no credits.
 */
#define STEPS_IN_FLIGHT 2
#define STEP_BUFFERS (2 * STEPS_IN_FLIGHT)
#define MESSAGE_BUFFERS 2

#define CACHE_LINE 64

/* The start of the window, which the other ranks load. */
struct group_header {
  uint64_t failure; /* see failure.h */
  uint64_t version;
  uint32_t rank;
  uint32_t ranks;
  uint32_t buffer_bytes;
  uint32_t reducer;
  uint64_t nonce;
  struct ualink_handle next;
  uint64_t has_next;
};

/* One cache line for each rank follows the header. That rank sets these words. */
struct peer_flags {
  uint64_t steps[STEP_BUFFERS];
  uint64_t fragments[MESSAGE_BUFFERS];
  uint64_t fragments_read;
  uint64_t unused;
};

struct links;
struct mailboxes;

struct ualink_group {
  uint32_t rank;
  uint32_t ranks;
  size_t buffer_bytes;
  _Atomic uint64_t timeout_ns;
  struct ualink_device device;
  struct ualink_window* window;
  struct group_header* header;
  bool joined;
  uint32_t local_peers;
  uint16_t accel_ids[UALINK_MAX_RANKS];

  /* Of collectives. */
  struct links* step_links;
  uint32_t steps_sent;
  uint32_t steps_read;
  uint32_t call_hash;
  void* scratch; /* SCRATCH_BYTES for each rank */

  /* Of all-reduces in the switches. All ranks agree on these, but for `sees_engines`. */
  enum ualink_reducer reducer;
  uint64_t nonce;
  uint64_t switch_calls;
  bool sees_engines;
  bool all_see_engines;
  uint32_t failures_in_a_row;
  uint32_t segments_to_skip;
  void* switch_result;
  uint64_t switch_bytes;
  uint64_t host_bytes;
  uint64_t switch_failures;

  /* Of messages. */
  struct links* message_links;
  struct mailboxes* mailboxes;
  atomic_bool woken;
};

/* Also the least size of a buffer, so that the library's own exchanges take one step. */
#define SCRATCH_BYTES 256

static inline size_t flags_offset(uint32_t rank) { return (rank + 1) * sizeof(struct peer_flags); }

static inline struct peer_flags* flags_of(const struct ualink_group* group, uint32_t rank) {
  return (struct peer_flags*)((char*)group->header + flags_offset(rank));
}

static inline uint64_t read_word(const uint64_t* word) {
  return le64toh(__atomic_load_n(word, __ATOMIC_ACQUIRE));
}

/* Where one of the buffers that `rank` fills lies in any window. Those of messages come last. */
static inline size_t buffer_offset(const struct ualink_group* group, uint32_t buffer,
                                   uint32_t rank) {
  return flags_offset(group->ranks) + ((size_t)buffer * group->ranks + rank) * group->buffer_bytes;
}

static inline const char* buffer_of(const struct ualink_group* group, uint32_t buffer,
                                    uint32_t rank) {
  return (const char*)group->header + buffer_offset(group, buffer, rank);
}

/* The rank `distance` after this one. Starting at the next spreads the load over the ranks. */
static inline uint32_t rank_after(const struct ualink_group* group, uint32_t distance) {
  return (group->rank + distance) % group->ranks;
}

static inline uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }
