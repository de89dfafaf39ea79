/* SPDX-License-Identifier: Apache-2.0 */
/* The collectives' entry points, which check their arguments. */
#include "lib/collectives/failure.h"
#include "lib/collectives/schedules.h"
#include "lib/collectives/switches.h"

/* More than any address space, and small enough to multiply by the ranks and an element's size. */
#define LONGEST_BLOCK ((size_t)1 << 48)

enum collective {
  BARRIER = 1,
  BROADCAST,
  ALL_REDUCE,
  REDUCE_SCATTER,
  ALL_GATHER,
  ALL_TO_ALL,
  ALL_TO_ALL_V,
};

/* `length` and `detail` are what all ranks must give alike. */
static int begin_collective(struct ualink_group* group, bool valid, enum collective collective,
                            size_t length, uint32_t detail) {
  if (!valid) return -EINVAL;
  /* Fibonacci hashing: each bit of the number changes the product's upper half. */
  const uint64_t golden = 0x9e3779b97f4a7c15;
  group->call_hash = (length * golden + (detail << 8 | collective)) * golden >> 33;
  return group_check(group);
}

static bool is_block(const void* data, size_t length) {
  return length == 0 || (data && length <= LONGEST_BLOCK);
}

/* Whether one block lies apart from `count` others in a row, or is the one at `index` of them. */
static bool apart_or_in_place(const void* one, const void* row, size_t length, size_t count,
                              size_t index) {
  const uintptr_t start = (uintptr_t)one, first = (uintptr_t)row;
  return is_block(one, length) && is_block(row, length) &&
         (start == first + index * length || start + length <= first ||
          start >= first + count * length);
}

static bool is_reduction(size_t count, enum ualink_datatype type, enum ualink_reduction op) {
  return count <= LONGEST_BLOCK && ualink_datatype_size(type) != 0 && op >= UALINK_SUM &&
         op <= UALINK_MAX;
}

int ualink_barrier(struct ualink_group* group) {
  const int result = begin_collective(group, true, BARRIER, 0, 0);
  return result != 0 ? result : hosts_all_gather(group, NULL, NULL, 0);
}

int ualink_broadcast(struct ualink_group* group, void* data, size_t length, uint32_t root) {
  const bool valid = root < group->ranks && is_block(data, length);
  const int result = begin_collective(group, valid, BROADCAST, length, root);
  return result != 0 ? result : hosts_broadcast(group, data, length, root);
}

int ualink_all_reduce(struct ualink_group* group, const void* send, void* receive, size_t count,
                      enum ualink_datatype type, enum ualink_reduction op) {
  const size_t length = count * ualink_datatype_size(type);
  const bool valid =
      is_reduction(count, type, op) && apart_or_in_place(receive, send, length, 1, 0);
  const int result = begin_collective(group, valid, ALL_REDUCE, length, type << 8 | op);
  if (result != 0) return result;
  return switches_should_reduce(group, length)
             ? switches_all_reduce(group, send, receive, length, type, op)
             : hosts_all_reduce(group, send, receive, length, type, op);
}

int ualink_reduce_scatter(struct ualink_group* group, const void* send, void* receive, size_t count,
                          enum ualink_datatype type, enum ualink_reduction op) {
  const size_t length = count * ualink_datatype_size(type);
  const bool valid = is_reduction(count, type, op) &&
                     apart_or_in_place(receive, send, length, group->ranks, group->rank);
  const int result = begin_collective(group, valid, REDUCE_SCATTER, length, type << 8 | op);
  return result != 0 ? result : hosts_reduce_scatter(group, send, receive, length, type, op);
}

int ualink_all_gather(struct ualink_group* group, const void* send, void* receive, size_t length) {
  const bool valid = apart_or_in_place(send, receive, length, group->ranks, group->rank);
  const int result = begin_collective(group, valid, ALL_GATHER, length, 0);
  return result != 0 ? result : hosts_all_gather(group, send, receive, length);
}

int ualink_all_to_all(struct ualink_group* group, const void* send, void* receive, size_t length) {
  const bool valid =
      length <= LONGEST_BLOCK && apart_or_in_place(send, receive, length * group->ranks, 1, 0);
  const int result = begin_collective(group, valid, ALL_TO_ALL, length, 0);
  return result != 0 ? result : hosts_all_to_all(group, send, receive, length);
}

int ualink_all_to_all_v(struct ualink_group* group, const struct iovec* send,
                        const struct iovec* receive) {
  bool valid = send && receive;
  for (uint32_t rank = 0; valid && rank < group->ranks; ++rank) {
    valid = is_block(send[rank].iov_base, send[rank].iov_len) &&
            is_block(receive[rank].iov_base, receive[rank].iov_len);
  }
  const int result = begin_collective(group, valid, ALL_TO_ALL_V, 0, 0);
  return result != 0 ? result : hosts_all_to_all_v(group, send, receive);
}
