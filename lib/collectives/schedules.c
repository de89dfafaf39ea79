/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/collectives/schedules.h"

#include "lib/collectives/failure.h"
#include "lib/collectives/steps.h"

/* Until a rank would send this much, sending all to all is quicker than a second step. */
#define ONE_STEP_BYTES (64 << 10)

#define NO_ROOT UINT32_MAX

static size_t divide_up(size_t dividend, size_t divisor) {
  return dividend / divisor + (dividend % divisor != 0);
}

/* Piece `index` of memory that is cut into pieces of `size`. Past the end it is empty. */
static struct iovec cut(const void* base, size_t length, size_t size, size_t index) {
  if (index * size >= length) return (struct iovec){0};
  return (struct iovec){(char*)base + index * size, least(size, length - index * size)};
}

/* A block for each rank. With a stride of 0 all ranks have the same one. */
struct blocks {
  const void* base;
  size_t length;
  size_t stride;
  const struct iovec* list; /* in place of the others */
};

/* Each rank sends each its block, one buffer of it in a step. */
struct direct {
  struct schedule schedule;
  struct blocks send;
  struct blocks receive;
  uint32_t root; /* the only rank that sends, or NO_ROOT */
  size_t buffer_bytes;
};

static struct iovec cut_block(const struct blocks* blocks, uint32_t rank, size_t size,
                              size_t index) {
  if (blocks->list)
    return cut(blocks->list[rank].iov_base, blocks->list[rank].iov_len, size, index);
  if (blocks->length == 0) return (struct iovec){0};
  return cut((const char*)blocks->base + rank * blocks->stride, blocks->length, size, index);
}

static struct route route_direct(const struct schedule* schedule, size_t step, uint32_t rank) {
  const struct direct* direct = (const struct direct*)schedule;
  struct route route = {.source = cut_block(&direct->send, rank, direct->buffer_bytes, step),
                        .reduces = schedule->op != 0};
  if (direct->root == NO_ROOT || direct->root == rank) {
    route.target = cut_block(&direct->receive, rank, direct->buffer_bytes, step);
  }
  return route;
}

/* With no bytes it takes one step all the same, which makes a barrier. */
static int run_direct(struct ualink_group* group, struct direct direct, size_t longest_block) {
  direct.schedule.route = route_direct;
  direct.schedule.steps = longest_block ? divide_up(longest_block, group->buffer_bytes) : 1;
  direct.schedule.in_flight = STEPS_IN_FLIGHT;
  direct.buffer_bytes = group->buffer_bytes;
  return run_steps(group, &direct.schedule);
}

/*
 * Each round has one shard for each rank, and two steps. The first scatters: a rank gets its shard
 * from all and combines them, or from the root. The second gathers: it sends the shard to all. So a
 * rank sends less than twice the vector, however many ranks there are.
 *
 * The steps go scatter 0, scatter 1, gather 0, scatter 2, gather 1 and so on, which keeps the links
 * busy while a rank combines.
 */
struct sharded {
  struct schedule schedule;
  const void* send;
  void* receive;
  size_t length;
  uint32_t root; /* of a broadcast, or NO_ROOT */
  const struct ualink_group* group;
  size_t shard_bytes;
};

static struct iovec shard(const struct sharded* call, const void* base, size_t round,
                          uint32_t rank) {
  return cut(base, call->length, call->shard_bytes, round * call->group->ranks + rank);
}

static struct route route_sharded(const struct schedule* schedule, size_t step, uint32_t rank) {
  const struct sharded* call = (const struct sharded*)schedule;
  const uint32_t own = call->group->rank, root = call->root;
  struct route route = {0};
  if (step == 0 || (step % 2 == 1 && step + 1 < schedule->steps)) {
    const size_t round = (step + 1) / 2;
    route.reduces = root == NO_ROOT;
    if (route.reduces || own == root) route.source = shard(call, call->send, round, rank);
    if (route.reduces || rank == root) route.target = shard(call, call->receive, round, own);
  } else {
    const size_t round = (step - 1) / 2;
    if (rank != root) route.source = shard(call, call->receive, round, own);
    if (own != root) route.target = shard(call, call->receive, round, rank);
  }
  return route;
}

static int run_sharded(struct ualink_group* group, struct sharded call) {
  const size_t rounds = divide_up(call.length, group->ranks * group->buffer_bytes);
  call.schedule.route = route_sharded;
  call.schedule.steps = 2 * rounds;
  call.schedule.in_flight = least(rounds, STEPS_IN_FLIGHT);
  call.group = group;
  call.shard_bytes = divide_up(call.length, rounds * group->ranks * CACHE_LINE) * CACHE_LINE;
  return run_steps(group, &call.schedule);
}

/* Between two ranks, shards would save nothing. */
static bool goes_whole(const struct ualink_group* group, size_t length) {
  return group->ranks <= 2 ||
         length <= least(group->buffer_bytes, ONE_STEP_BYTES / (group->ranks - 1));
}

int hosts_broadcast(struct ualink_group* group, void* data, size_t length, uint32_t root) {
  if (!goes_whole(group, length)) {
    return run_sharded(
        group, (struct sharded){.send = data, .receive = data, .length = length, .root = root});
  }
  const struct direct direct = {
      .send = {data, group->rank == root ? length : 0}, .receive = {data, length}, .root = root};
  return run_direct(group, direct, length);
}

int hosts_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t length,
                     enum ualink_datatype type, enum ualink_reduction op) {
  const struct schedule schedule = {.type = type, .op = op};
  const int result =
      goes_whole(group, length)
          ? run_direct(group, (struct direct){schedule, {send, length}, {receive, length}, NO_ROOT},
                       length)
          : run_sharded(group, (struct sharded){schedule, send, receive, length, NO_ROOT});
  if (result == 0) group->host_bytes += length;
  return result;
}

int hosts_reduce_scatter(struct ualink_group* group, const void* send, void* receive, size_t length,
                         enum ualink_datatype type, enum ualink_reduction op) {
  const struct direct direct = {
      {.type = type, .op = op}, {send, length, length}, {receive, length}, NO_ROOT};
  return run_direct(group, direct, length);
}

int hosts_all_gather(struct ualink_group* group, const void* send, void* receive, size_t length) {
  const struct direct direct = {
      .send = {send, length}, .receive = {receive, length, length}, .root = NO_ROOT};
  return run_direct(group, direct, length);
}

int hosts_all_to_all(struct ualink_group* group, const void* send, void* receive, size_t length) {
  const struct direct direct = {
      .send = {send, length, length}, .receive = {receive, length, length}, .root = NO_ROOT};
  return run_direct(group, direct, length);
}

/* All ranks take as many steps as the longest block of any needs, so they first tell each other. */
int hosts_all_to_all_v(struct ualink_group* group, const struct iovec* send,
                       const struct iovec* receive) {
  struct {
    uint64_t length;
    uint64_t longest;
  }* sizes = group->scratch;
  uint64_t longest = 0;
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    if (send[rank].iov_len > longest) longest = send[rank].iov_len;
  }
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    sizes[rank].length = send[rank].iov_len;
    sizes[rank].longest = longest;
  }
  const int result = hosts_all_to_all(group, sizes, sizes, sizeof(*sizes));
  if (result != 0) return result;
  for (uint32_t rank = 0; rank < group->ranks; ++rank) {
    if (sizes[rank].length != receive[rank].iov_len) {
      return group_fail(group, FAILURE_OTHER_CALL, rank, 0);
    }
    if (sizes[rank].longest > longest) longest = sizes[rank].longest;
  }
  const struct direct direct = {.send.list = send, .receive.list = receive, .root = NO_ROOT};
  return run_direct(group, direct, longest);
}
