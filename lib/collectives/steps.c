/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/steps.h"

#include <sched.h>

#include "lib/arithmetic/arithmetic.h"
#include "lib/collectives/failure.h"
#include "lib/collectives/links.h"

/* Sleeping and waking take longer than a step does, so a rank first looks this many times. */
#define LOOKS_BEFORE_SLEEP 64

/* Ranks that wait for a busy fabric must not add much to its load. */
#define PROBES_AT_ONCE 8

#define FLAG_SEES_ENGINES 1

_Static_assert(OUTBOXES >= STEPS_IN_FLIGHT, "each step in flight needs an outbox");

static uint64_t step_flag(const struct ualink_group* group, uint32_t step) {
  return (uint64_t)(step + 1) << 32 | group->call_hash << 1 | group->sees_engines;
}

static size_t step_flag_offset(uint32_t step, uint32_t rank) {
  return flags_offset(rank) + offsetof(struct peer_flags, steps) +
         step % STEP_BUFFERS * sizeof(uint64_t);
}

static void send_step(struct ualink_group* group, const struct schedule* schedule, size_t index) {
  const uint32_t step = group->steps_sent++;
  struct delivery delivery = {.outbox = step % OUTBOXES,
                              .offset = buffer_offset(group, step % STEP_BUFFERS, group->rank),
                              .flag_offset = step_flag_offset(step, group->rank),
                              .flag = step_flag(group, step)};
  struct iovec copied = {0};
  for (uint32_t distance = 1; distance < group->ranks; ++distance) {
    const uint32_t rank = rank_after(group, distance);
    const struct iovec source = schedule->route(schedule, index, rank).source;
    /* What goes to many ranks is copied once. */
    if (source.iov_len > 0 &&
        (source.iov_base != copied.iov_base || source.iov_len != copied.iov_len)) {
      delivery.data = memcpy(links_outbox(group->step_links, delivery.outbox, rank),
                             source.iov_base, source.iov_len);
      copied = source;
    }
    delivery.length = source.iov_len;
    links_deliver(group->step_links, rank, &delivery);
  }
  links_flush(group->step_links, 0);
}

static uint64_t flag_from(const struct ualink_group* group, uint32_t rank) {
  return read_word(&flags_of(group, rank)->steps[group->steps_read % STEP_BUFFERS]);
}

static bool is_awaited_flag(const struct ualink_group* group, uint64_t flag) {
  return flag >> 32 == (uint32_t)(group->steps_read + 1);
}

struct step_wait {
  uint32_t looks;
  uint64_t began_ns; /* at the first sleep */
  uint64_t checked_ns;
  uint32_t last_probed; /* a distance */
};

/* They take turns at being asked, so that a slow rank does not hide a dead one. */
static void check_missing_ranks(struct ualink_group* group, struct step_wait* wait) {
  const uint32_t first = wait->last_probed + 1;
  for (uint32_t distance = first, probes = 0; distance < first + group->ranks; ++distance) {
    const uint32_t rank = rank_after(group, distance);
    if (rank == group->rank || is_awaited_flag(group, flag_from(group, rank))) continue;
    group_adopt_failure(group, group->step_links->to[rank].failure);
    if (probes++ >= PROBES_AT_ONCE) continue;
    links_probe(group->step_links, rank);
    wait->last_probed = distance % group->ranks;
  }
}

/* Returns once the rank's flag may no longer be `flag`, or it is time to look after the others. */
static void pause_for_rank(struct ualink_group* group, struct step_wait* wait, uint32_t rank,
                           uint64_t flag) {
  if (wait->looks < LOOKS_BEFORE_SLEEP) {
    ++wait->looks;
    sched_yield();
    return;
  }
  const uint64_t now = now_ns(), timeout = group->timeout_ns;
  if (wait->began_ns == 0) wait->began_ns = wait->checked_ns = now;
  if (now - wait->checked_ns >= probe_interval_ns(group)) {
    wait->checked_ns = now;
    check_missing_ranks(group, wait);
  } else if (is_awaited_flag(group, flag)) {
    links_flush(group->step_links, LONGEST_SLEEP_NS);
  } else if (now - wait->began_ns >= timeout) {
    group_fail(group, FAILURE_LATE, rank, 0);
  } else {
    const uint64_t sleep = least(LONGEST_SLEEP_NS, timeout - (now - wait->began_ns));
    const int result = ualink_window_wait(group->window, step_flag_offset(group->steps_read, rank),
                                          8, flag, sleep, NULL);
    if (result != 0 && result != -ETIMEDOUT && result != -EINTR) {
      group_fail(group, FAILURE_LOST, group->rank, result);
    }
  }
}

/* Until the oldest step has come from all ranks, and has reached all. */
static int await_step(struct ualink_group* group) {
  const uint64_t own_flag = step_flag(group, group->steps_read);
  struct step_wait wait = {0};
  group->all_see_engines = group->sees_engines;
  for (uint32_t distance = 1; distance < group->ranks;) {
    const uint32_t rank = rank_after(group, distance);
    links_flush(group->step_links, 0);
    if (group_failure(group) != 0) break;
    const uint64_t flag = flag_from(group, rank);
    if (!is_awaited_flag(group, flag) ||
        group->step_links->to[rank].unfinished[group->steps_read % OUTBOXES] > 0) {
      pause_for_rank(group, &wait, rank, flag);
      continue;
    }
    if ((flag ^ own_flag) > FLAG_SEES_ENGINES) group_fail(group, FAILURE_OTHER_CALL, rank, 0);
    group->all_see_engines &= flag & FLAG_SEES_ENGINES;
    ++distance;
  }
  return group_failure(group);
}

static void read_step(struct ualink_group* group, const struct schedule* schedule, size_t index) {
  const uint32_t buffer = group->steps_read++ % STEP_BUFFERS;
  const struct route own = schedule->route(schedule, index, group->rank);
  const void* pieces[group->ranks];
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    pieces[rank] = rank == group->rank ? own.source.iov_base : buffer_of(group, buffer, rank);
  }
  if (own.reduces) {
    ualink_combine(own.target.iov_base, pieces, group->ranks,
                   own.target.iov_len / ualink_datatype_size(schedule->type), schedule->type,
                   schedule->op);
    return;
  }
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    const struct iovec target = schedule->route(schedule, index, rank).target;
    if (target.iov_len > 0 && target.iov_base != pieces[rank]) {
      memcpy(target.iov_base, pieces[rank], target.iov_len);
    }
  }
}

int run_steps(struct ualink_group* group, const struct schedule* schedule) {
  for (size_t sent = 0, read = 0; read < schedule->steps; ++read) {
    while (sent < least(schedule->steps, read + schedule->in_flight)) {
      send_step(group, schedule, sent++);
    }
    const int result = await_step(group);
    if (result != 0) return result;
    read_step(group, schedule, read);
  }
  return 0;
}
