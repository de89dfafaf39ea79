/* SPDX-License-Identifier: Apache-2.0 */
/* Making, joining and closing a group. */
#include "lib/collectives/group.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "lib/collectives/failure.h"
#include "lib/collectives/links.h"
#include "lib/collectives/messages.h"
#include "lib/collectives/switches.h"

/* "ualgrp", and a number that changes with the window's layout or the steps of a collective. */
#define GROUP_VERSION 0x75616c6772700001

#define FIRST_JOIN_PAUSE_US 100

_Static_assert(sizeof(struct group_header) == CACHE_LINE && sizeof(struct peer_flags) == CACHE_LINE,
               "the header and each rank's flags take one cache line");

/* As the driver does, it takes a shorter structure, and a longer one whose rest is zero. */
static int read_options(const struct ualink_group_options* given,
                        struct ualink_group_options* options) {
  *options = (struct ualink_group_options){0};
  if (!given) return 0;
  if (given->size < sizeof(given->size)) return -EINVAL;
  for (size_t at = sizeof(*options); at < given->size; ++at) {
    if (((const char*)given)[at] != 0) return -E2BIG;
  }
  memcpy(options, given, least(given->size, sizeof(*options)));
  const bool valid =
      options->reducer <= UALINK_REDUCER_HOSTS && options->step_bytes <= UALINK_MAX_STEP_BYTES;
  return valid ? 0 : -EINVAL;
}

static size_t choose_buffer_bytes(uint64_t step_bytes, uint32_t ranks) {
  const size_t share = (step_bytes ? step_bytes : UALINK_DEFAULT_STEP_BYTES) / ranks;
  return share < SCRATCH_BYTES ? SCRATCH_BYTES : (share + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static int build_group(struct ualink_group* group, const struct ualink_device* device) {
  group->device.fd = fcntl(device->fd, F_DUPFD_CLOEXEC, 0);
  if (group->device.fd < 0) return -errno;
  group->scratch = calloc(group->ranks, SCRATCH_BYTES);
  group->mailboxes = mailboxes_create(group->ranks);
  if (!group->scratch || !group->mailboxes) return -ENOMEM;
  const size_t length = buffer_offset(group, STEP_BUFFERS + MESSAGE_BUFFERS, 0);
  int result =
      ualink_window_create(&group->device, NULL, length, UALINK_RIGHTS_ALL, &group->window);
  if (result == 0) result = links_create(group, &group->step_links);
  if (result == 0) result = links_create(group, &group->message_links);
  if (result != 0) return result;

  if (getrandom(&group->nonce, sizeof(group->nonce), 0) < 0) return -errno;
  group->header = ualink_window_data(group->window);
  *group->header = (struct group_header){.version = GROUP_VERSION,
                                         .rank = group->rank,
                                         .ranks = group->ranks,
                                         .buffer_bytes = group->buffer_bytes,
                                         .reducer = group->reducer,
                                         .nonce = group->nonce};
  for (size_t rank = 0; rank < UALINK_MAX_RANKS; ++rank) group->accel_ids[rank] = UALINK_ID_NONE;
  group->accel_ids[group->rank] = ualink_handle_exporter(ualink_group_handle(group));
  return 0;
}

int ualink_group_create(struct ualink_device* device, uint32_t rank, uint32_t ranks,
                        const struct ualink_group_options* given, struct ualink_group** group) {
  if (rank >= ranks || ranks > UALINK_MAX_RANKS) return -EINVAL;
  struct ualink_group_options options;
  int result = read_options(given, &options);
  if (result != 0) return result;
  struct ualink_group* made = calloc(1, sizeof(*made));
  if (!made) return -ENOMEM;
  made->rank = rank;
  made->ranks = ranks;
  made->reducer = options.reducer;
  made->buffer_bytes = choose_buffer_bytes(options.step_bytes, ranks);
  ualink_group_set_timeout(made, options.timeout_ns);
  if ((result = build_group(made, device)) != 0) {
    ualink_group_close(made);
    return result;
  }
  *group = made;
  return 0;
}

void ualink_group_close(struct ualink_group* group) {
  if (!group) return;
  links_close(group->step_links);
  links_close(group->message_links);
  ualink_window_close(group->window);
  if (group->device.fd >= 0) close(group->device.fd);
  mailboxes_close(group->mailboxes, group->ranks);
  free(group->switch_result);
  free(group->scratch);
  free(group);
}

struct ualink_handle ualink_group_handle(const struct ualink_group* group) {
  return ualink_window_handle(group->window);
}

void ualink_group_set_timeout(struct ualink_group* group, uint64_t timeout_ns) {
  group->timeout_ns = timeout_ns ? timeout_ns : UALINK_FOREVER;
}

int ualink_group_query(const struct ualink_group* group, struct ualink_group_info* info,
                       size_t size) {
  const struct ualink_group_info known = {.rank = group->rank,
                                          .ranks = group->ranks,
                                          .local_peers = group->local_peers,
                                          .switch_bytes = group->switch_bytes,
                                          .host_bytes = group->host_bytes,
                                          .switch_failures = group->switch_failures};
  memset(info, 0, size);
  memcpy(info, &known, least(size, sizeof(known)));
  return 0;
}

static bool belongs_as(const struct group_header* header, const struct ualink_group* group,
                       uint32_t rank) {
  return header->version == GROUP_VERSION && header->rank == rank &&
         header->ranks == group->ranks && header->buffer_bytes == group->buffer_bytes &&
         header->reducer == group->reducer;
}

/* Waits until the rank has begun to join, and so names the one after it. */
static int await_header(struct ualink_group* group, uint32_t rank,
                        const struct ualink_import* import, struct group_header* header) {
  if (ualink_import_length(import) < sizeof(*header)) {
    return group_fail(group, FAILURE_OTHER_OPTIONS, rank, 0);
  }
  const uint64_t began = now_ns();
  uint64_t pause_us = FIRST_JOIN_PAUSE_US;
  /* A load may see part of a change, so only the one after `has_next` counts. */
  for (bool complete = false; group_failure(group) == 0; complete = header->has_next) {
    const int result = ualink_load(group->message_links->queue, import, 0, header, sizeof(*header));
    if (result != 0) return group_fail(group, FAILURE_LOST, rank, result);
    if (!belongs_as(header, group, rank)) return group_fail(group, FAILURE_OTHER_OPTIONS, rank, 0);
    if (header->failure != 0) return group_adopt_failure(group, le64toh(header->failure));
    if (complete) break;
    if (header->has_next) continue;
    if (now_ns() - began >= group->timeout_ns) return group_fail(group, FAILURE_LATE, rank, 0);
    usleep(pause_us);
    pause_us = least(2 * pause_us, LONGEST_SLEEP_NS / 1000);
  }
  return group_failure(group);
}

/* Replaces the rank's handle with that of the one after it. */
static int connect_rank(struct ualink_group* group, uint32_t rank, struct ualink_handle* handle) {
  group->accel_ids[rank] = ualink_handle_exporter(*handle);
  struct ualink_import* import;
  int result;
  do {
    result = ualink_import_open(&group->device, *handle, 0, &import);
  } while (result == -EINTR);
  if (result != 0) return group_fail(group, FAILURE_LOST, rank, result);

  struct group_header header;
  result = await_header(group, rank, import, &header);
  if (result == 0) result = links_attach(group->step_links, rank, import);
  if (result == 0) result = links_attach(group->message_links, rank, import);
  if (result == 0) {
    group->local_peers += (ualink_import_properties(import) & UALINK_IMPORT_LOCAL) != 0;
    if (rank == 0) group->nonce = header.nonce;
    *handle = header.next;
  }
  ualink_import_close(import);
  return result;
}

int ualink_group_join(struct ualink_group* group, struct ualink_handle next) {
  if (group->header->has_next) return -EINVAL;
  group->header->next = next;
  __atomic_store_n(&group->header->has_next, 1, __ATOMIC_RELEASE);

  int result = 0;
  for (uint32_t distance = 1; result == 0 && distance < group->ranks; ++distance) {
    result = connect_rank(group, rank_after(group, distance), &next);
  }
  queue_free_bounce(group->message_links->queue);
  const struct ualink_handle own = ualink_group_handle(group);
  if (result == 0 && memcmp(&next, &own, sizeof(own)) != 0) {
    result = group_fail(group, FAILURE_OTHER_OPTIONS, rank_after(group, group->ranks - 1), 0);
  }
  if (result == 0) result = switches_discover(group);
  group->joined = result == 0;
  /* An earlier cause stays. */
  return result == 0 ? 0 : group_fail(group, FAILURE_LOST, group->rank, result);
}
