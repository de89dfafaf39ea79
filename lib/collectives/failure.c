/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/failure.h"

#include <stdio.h>

uint64_t failure_word(enum failure_kind kind, uint32_t rank, int cause) {
  return (uint64_t)(uint32_t)cause << 32 | rank << 8 | kind;
}

static enum failure_kind kind_in(uint64_t word) { return word & 0xff; }
static uint32_t rank_in(uint64_t word) { return (word >> 8) % UALINK_MAX_RANKS; }
static int cause_in(uint64_t word) { return (int32_t)(word >> 32); }

int group_failure(const struct ualink_group* group) {
  const uint64_t word = read_word(&group->header->failure);
  if (word == 0) return 0;
  switch (kind_in(word)) {
    case FAILURE_LATE:
      return -ETIMEDOUT;
    case FAILURE_OTHER_CALL:
    case FAILURE_OTHER_OPTIONS:
      return -EPROTO;
    case FAILURE_ABORTED:
      return -ECANCELED;
    default:
      return rank_in(word) == group->rank && cause_in(word) < 0 ? cause_in(word) : -ECONNRESET;
  }
}

int group_adopt_failure(struct ualink_group* group, uint64_t word) {
  uint64_t none = 0;
  __atomic_compare_exchange_n(&group->header->failure, &none, htole64(word), false,
                              __ATOMIC_RELEASE, __ATOMIC_RELAXED);
  return group_failure(group);
}

int group_fail(struct ualink_group* group, enum failure_kind kind, uint32_t rank, int cause) {
  return group_adopt_failure(group, failure_word(kind, rank, cause));
}

void ualink_group_abort(struct ualink_group* group) {
  group_fail(group, FAILURE_ABORTED, group->rank, 0);
  ualink_window_wake(group->window);
}

static const char* failure_phrase(uint64_t word) {
  const int cause = cause_in(word);
  switch (kind_in(word)) {
    case FAILURE_LATE:
      return "it did not make its call within the timeout";
    case FAILURE_OTHER_CALL:
      return "its call is not that of another rank; compare their order, lengths, types and roots";
    case FAILURE_OTHER_OPTIONS:
      return "it has another number, group size, options or release; check the order of handles";
    case FAILURE_ABORTED:
      return "it aborted the group";
    default:
      return cause == -ENOENT || ualink_result_status(cause) == UALINK_STATUS_REVOKED
                 ? "it has ended, or left the group"
                 : ualink_strerror(cause);
  }
}

void ualink_group_explain(const struct ualink_group* group, int result,
                          char text[UALINK_EXPLANATION_SIZE]) {
  if (result == 0 || result != group_failure(group)) {
    snprintf(text, UALINK_EXPLANATION_SIZE, "%s", ualink_strerror(result));
    return;
  }
  const uint64_t word = read_word(&group->header->failure);
  const uint32_t rank = rank_in(word), id = group->accel_ids[rank];
  char place[32] = "";
  if (id != UALINK_ID_NONE) snprintf(place, sizeof(place), " on accelerator %u", id);
  snprintf(text, UALINK_EXPLANATION_SIZE, "rank %u%s: %s", rank, place, failure_phrase(word));
}
