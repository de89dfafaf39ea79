/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/switches.h"

#include <stdlib.h>

#include "lib/collectives/schedules.h"

/* Below this, the votes cost more than the switches save. */
#define LEAST_WORTHWHILE_BYTES (256 << 10)

/* How long a join waits for the switches' answers. One that comes later counts from then on. */
#define DISCOVERY_NS 200000000
#define FORCED_DISCOVERY_NS 2000000000

/* After failures in a row the hosts take 0, 1, 3 and up to 2^this - 1 segments without a try. */
#define LONGEST_BACKOFF 6

struct vote {
  struct ualink_engines engines;
  uint64_t succeeded;
};
_Static_assert(sizeof(struct vote) <= SCRATCH_BYTES,
               "the votes are gathered in the scratch memory");

static struct ualink_engines find_engines(struct ualink_group* group, uint64_t timeout_ns) {
  struct ualink_find_engines request = {.size = sizeof(request), .timeout_ns = timeout_ns};
  const int result = call(group->device.fd, UALINK_IOC_ENGINES, &request);
  group->sees_engines = result == 0 && request.engines.slots > 0;
  if (group->sees_engines && !group->switch_result) {
    group->switch_result = malloc(UALINK_MAX_REDUCE_BYTES);
    group->sees_engines = group->switch_result != NULL;
  }
  return group->sees_engines ? request.engines : (struct ualink_engines){0};
}

int switches_discover(struct ualink_group* group) {
  const uint32_t remote_peers = group->ranks - 1 - group->local_peers;
  uint32_t* counts = group->scratch;
  const int result = hosts_all_gather(group, &remote_peers, counts, sizeof(remote_peers));
  if (result != 0) return result;

  /* The hosts send each remote peer two shards of 1 / ranks. The switches get one whole vector. */
  uint32_t remote_pairs = 0;
  for (uint32_t rank = 0; rank < group->ranks; ++rank) remote_pairs += counts[rank];
  const bool saves_bytes = 2 * remote_pairs > group->ranks * group->ranks;
  if (group->ranks < 2 || group->ranks > UALINK_MAX_REDUCE_RANKS ||
      (group->reducer == UALINK_REDUCER_AUTO && !saves_bytes)) {
    group->reducer = UALINK_REDUCER_HOSTS;
  }
  if (group->reducer == UALINK_REDUCER_HOSTS) return 0;

  find_engines(group, group->reducer == UALINK_REDUCER_AUTO ? DISCOVERY_NS : FORCED_DISCOVERY_NS);
  return hosts_all_gather(group, NULL, NULL, 0);
}

bool switches_should_reduce(struct ualink_group* group, size_t length) {
  if (group->reducer == UALINK_REDUCER_HOSTS ||
      length < (group->reducer == UALINK_REDUCER_AUTO ? LEAST_WORTHWHILE_BYTES : 1)) {
    return false;
  }
  /* The hosts' own steps carry the answer, so a grant counts from the call after this one. */
  if (!group->all_see_engines) find_engines(group, 0);
  return group->all_see_engines;
}

/* Leaves in `vote` what all ranks have in common. With no engine in common, `slots` is 0. */
static int hold_vote(struct ualink_group* group, bool succeeded, struct vote* vote) {
  *vote = (struct vote){find_engines(group, 0), succeeded};
  const int result = hosts_all_gather(group, vote, group->scratch, sizeof(*vote));
  if (result != 0) return result;

  struct ualink_engines* common = &vote->engines;
  uint64_t any_switch = 0;
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    const struct vote* other = (const struct vote*)group->scratch + rank;
    vote->succeeded &= other->succeeded;
    common->slots = least(common->slots, other->engines.slots);
    common->chunk = least(common->chunk, other->engines.chunk);
    any_switch = 0;
    for (size_t word = 0; word < UALINK_MAX_SWITCHES / 64; ++word) {
      any_switch |= common->switches[word] &= other->engines.switches[word];
    }
  }
  if (!any_switch) common->slots = 0;
  return 0;
}

/* Sets vote->succeeded if all ranks have the segment's result. The vote then serves the next. */
static int try_segment(struct ualink_group* group, struct ualink_reduce request,
                       struct vote* vote) {
  int result = vote->succeeded ? 0 : hold_vote(group, false, vote);
  if (result != 0 || vote->engines.slots == 0) {
    vote->succeeded = false;
    return result;
  }

  /* The hosts may yet need the input. */
  void* const receive = (void*)(uintptr_t)request.receive;
  const bool in_place = request.receive == request.send;
  if (in_place) request.receive = (uintptr_t)group->switch_result;
  request.sequence = ++group->switch_calls;
  request.engines = vote->engines;
  result = hold_vote(group, call(group->device.fd, UALINK_IOC_REDUCE, &request) == 0, vote);
  if (result != 0) return result;

  if (vote->succeeded) {
    if (in_place) memcpy(receive, group->switch_result, request.length);
    group->switch_bytes += request.length;
    group->failures_in_a_row = 0;
  } else {
    ++group->switch_failures;
    group->segments_to_skip = (1U << group->failures_in_a_row) - 1;
    group->failures_in_a_row = least(group->failures_in_a_row + 1, LONGEST_BACKOFF);
  }
  return 0;
}

int switches_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t length,
                        enum ualink_datatype type, enum ualink_reduction op) {
  struct ualink_reduce request = {.size = sizeof(request),
                                  .group = group->nonce,
                                  .rank = group->rank,
                                  .ranks = group->ranks,
                                  .type = type,
                                  .op = op};
  struct vote vote = {0};
  int result = 0;
  for (size_t done = 0; result == 0 && done < length; done += request.length) {
    const char* input = (const char*)send + done;
    char* output = (char*)receive + done;
    request.send = (uintptr_t)input;
    request.receive = (uintptr_t)output;
    request.length = least(length - done, UALINK_MAX_REDUCE_BYTES);
    if (group->segments_to_skip > 0) {
      --group->segments_to_skip;
    } else {
      result = try_segment(group, request, &vote);
    }
    if (result == 0 && !vote.succeeded) {
      result = hosts_all_reduce(group, input, output, request.length, type, op);
    }
  }
  return result;
}
