/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/links.h"

#include <stdlib.h>

#include "lib/collectives/failure.h"

/* For each rank: a store and a signal from each outbox, a probe, and room for notices. */
#define ENTRIES_PER_RANK 8

/* An entry's user_data has one of these, or the number of an outbox, above the rank. */
enum { PURPOSE_PROBE = OUTBOXES, PURPOSE_NOTICE };

int links_create(struct ualink_group* group, struct links** links) {
  struct links* made = calloc(1, sizeof(*made) + group->ranks * sizeof(made->to[0]));
  if (!made) return -ENOMEM;
  made->group = group;
  made->entries = ENTRIES_PER_RANK;
  while (made->entries < ENTRIES_PER_RANK * group->ranks) made->entries *= 2;
  int result = ualink_queue_create(&group->device, made->entries, -1, &made->queue);
  if (result == 0) {
    result = ualink_region_create(&group->device, NULL,
                                  OUTBOXES * group->buffer_bytes * group->ranks, &made->outboxes);
  }
  if (result != 0) {
    links_close(made);
    return result;
  }
  *links = made;
  return 0;
}

void links_close(struct links* links) {
  if (!links) return;
  ualink_queue_close(links->queue);
  ualink_region_close(links->outboxes);
  free(links);
}

int links_attach(struct links* links, uint32_t rank, const struct ualink_import* import) {
  return queue_attach_fd(links->queue, ualink_import_fd(import), &links->to[rank].import);
}

char* links_outbox(const struct links* links, uint32_t outbox, uint32_t rank) {
  const struct ualink_group* group = links->group;
  return (char*)ualink_region_data(links->outboxes) +
         ((size_t)outbox * group->ranks + rank) * group->buffer_bytes;
}

static void take_completion(struct links* links, const struct ualink_cqe* cqe) {
  const uint32_t rank = (uint32_t)cqe->user_data, purpose = cqe->user_data >> 32;
  const int result = ualink_cqe_result(cqe);
  struct link* link = &links->to[rank];
  if (purpose < OUTBOXES) {
    --link->unfinished[purpose];
    /* A signal is canceled when its store fails, and the store says why. */
    if (result != 0 && cqe->status != UALINK_STATUS_CANCELED) {
      group_fail(links->group, FAILURE_LOST, rank, result);
    }
    return;
  }
  if (purpose == PURPOSE_PROBE) link->probing = false;
  if (link->failure != 0) return;
  link->failure = result != 0 ? failure_word(FAILURE_LOST, rank, result) : cqe->value;
  link->has_failed = cqe->value != 0;
}

void links_flush(struct links* links, uint64_t timeout_ns) {
  const bool waits = timeout_ns != 0 && ualink_queue_pending(links->queue) > 0;
  const int result = ualink_queue_submit(links->queue, waits, timeout_ns);
  if (result != 0 && result != -ETIMEDOUT && result != -EINTR) {
    group_fail(links->group, FAILURE_LOST, links->group->rank, result);
  }
  for (struct ualink_cqe cqe; ualink_queue_reap(links->queue, &cqe, 1);) {
    take_completion(links, &cqe);
  }
}

/* False if the group has failed. */
static bool make_room(struct links* links, uint32_t entries) {
  while (group_failure(links->group) == 0) {
    if (links->entries - ualink_queue_pending(links->queue) >= entries) return true;
    links_flush(links, LONGEST_SLEEP_NS);
  }
  return false;
}

static struct ualink_sqe* next_entry(struct links* links, uint32_t rank, uint32_t purpose) {
  struct ualink_sqe* sqe = ualink_queue_next(links->queue);
  sqe->user_data = (uint64_t)purpose << 32 | rank;
  if (purpose < OUTBOXES) ++links->to[rank].unfinished[purpose];
  return sqe;
}

void links_deliver(struct links* links, uint32_t rank, const struct delivery* delivery) {
  if (!make_room(links, 2)) return;
  const int import = links->to[rank].import;
  if (delivery->length > 0) {
    ualink_prep_store(next_entry(links, rank, delivery->outbox), import, delivery->offset,
                      delivery->length, ualink_region_fd(links->outboxes),
                      (uint64_t)(delivery->data - links_outbox(links, 0, 0)));
  }
  ualink_prep_atomic(next_entry(links, rank, delivery->outbox), import, delivery->flag_offset, 8,
                     UALINK_ATOMIC_SWAP, delivery->flag, 0,
                     delivery->length > 0 ? UALINK_SQE_SIGNAL : 0);
}

void links_notify(struct links* links, uint32_t rank, size_t offset, uint64_t value) {
  if (!make_room(links, 1)) return;
  ualink_prep_atomic(next_entry(links, rank, PURPOSE_NOTICE), links->to[rank].import, offset, 8,
                     UALINK_ATOMIC_SWAP, value, 0, 0);
}

/* An atomic, because a load could see half of a change. */
void links_probe(struct links* links, uint32_t rank) {
  struct link* link = &links->to[rank];
  if (link->probing || link->failure != 0 || !make_room(links, 1)) return;
  link->probing = true;
  ualink_prep_atomic(next_entry(links, rank, PURPOSE_PROBE), link->import,
                     offsetof(struct group_header, failure), 8, UALINK_ATOMIC_ADD, 0, 0,
                     UALINK_SQE_FETCH);
}
