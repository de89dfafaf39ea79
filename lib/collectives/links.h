/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A queue to all other ranks, and the memory that it stores from. Collectives have one and messages
 * another, so that each can have a thread. An operation that fails makes the group fail; the
 * callers see that in group_failure().
 */
#pragma once

#include "lib/collectives/group.h"

#define OUTBOXES 2

/* The longest sleep, after which a rank looks whether the group has failed. */
#define LONGEST_SLEEP_NS 100000000

/*
 * A slow rank and a dead one look alike, so a rank that has waited this long asks. In a large group
 * it asks less often, because all may be asking all.
 */
static inline uint64_t probe_interval_ns(const struct ualink_group* group) {
  return LONGEST_SLEEP_NS * least(1 + group->ranks / 8, 10);
}

struct link {
  int import;
  uint32_t unfinished[OUTBOXES]; /* operations, by the outbox that they belong to */
  bool probing;
  uint64_t failure; /* why the rank will send no more; an error only if more is expected */
  bool has_failed;  /* it said so itself, and so did not just end */
};

struct links {
  struct ualink_group* group;
  struct ualink_queue* queue;
  uint32_t entries;
  struct ualink_region* outboxes;
  struct link to[];
};

int links_create(struct ualink_group* group, struct links** links);
void links_close(struct links* links);
/* The import may be closed afterwards. */
int links_attach(struct links* links, uint32_t rank, const struct ualink_import* import);

/* A buffer for each rank. It may be filled while nothing that was stored from it is unfinished. */
char* links_outbox(const struct links* links, uint32_t outbox, uint32_t rank);

/* A store, which may be empty, and then a flag. Offsets are in the rank's window. */
struct delivery {
  uint32_t outbox;
  const char* data; /* in that outbox */
  size_t length;
  size_t offset;
  size_t flag_offset;
  uint64_t flag;
};

/* These three take effect at the next links_flush(). */
void links_deliver(struct links* links, uint32_t rank, const struct delivery* delivery);
/* Sets a word of a rank that may have ended by now. */
void links_notify(struct links* links, uint32_t rank, size_t offset, uint64_t value);
/* Asks whether the rank lives, unless that is being asked. The answer comes to its `failure`. */
void links_probe(struct links* links, uint32_t rank);

/* Submits, and reads the completions. With a timeout, it first waits that long at most for one. */
void links_flush(struct links* links, uint64_t timeout_ns);
