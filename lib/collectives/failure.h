/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Why a group failed, in one word of its window. The first cause stays. A rank that waits for this
 * one loads the word and takes it over, so that all name the same rank.
 */
#pragma once

#include "lib/collectives/group.h"

enum failure_kind {
  FAILURE_LOST = 1,
  FAILURE_LATE,
  FAILURE_OTHER_CALL,
  FAILURE_OTHER_OPTIONS,
  FAILURE_ABORTED,
};

/* `cause` is the result that showed a rank to be lost, and otherwise 0. */
uint64_t failure_word(enum failure_kind kind, uint32_t rank, int cause);

/* These give the result for the group's first failure, or 0 if it has had none. */
int group_failure(const struct ualink_group* group);
int group_adopt_failure(struct ualink_group* group, uint64_t word);
int group_fail(struct ualink_group* group, enum failure_kind kind, uint32_t rank, int cause);

/* What every call that needs another rank checks first. */
static inline int group_check(const struct ualink_group* group) {
  const int failure = group_failure(group);
  return failure != 0 || group->joined ? failure : -ENOTCONN;
}
