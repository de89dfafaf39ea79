// SPDX-License-Identifier: Apache-2.0
// Circular lists with a head, under the kernel's names.
#pragma once

#include "tests/model/shim/base.h"

struct list_head {
  struct list_head *next, *prev;
};

#define LIST_HEAD_INIT(name) {&(name), &(name)}
#define LIST_HEAD(name) struct list_head name = LIST_HEAD_INIT(name)

static inline void shim_link(struct list_head* first, struct list_head* second) {
  first->next = second;
  second->prev = first;
}

// Puts the chain from `first` to `last` after `at`.
static inline void shim_insert(struct list_head* first, struct list_head* last,
                               struct list_head* at) {
  shim_link(last, at->next);
  shim_link(at, first);
}

#define INIT_LIST_HEAD(head) shim_link(head, head)
#define list_empty(head) ((head)->next == (head))
#define list_is_first(node, head) ((node)->prev == (head))
#define list_add(node, head) shim_insert(node, node, head)
#define list_add_tail(node, head) list_add(node, (head)->prev)
#define list_del(node) shim_link((node)->prev, (node)->next)
#define list_move_tail(node, head) (list_del(node), list_add_tail(node, head))
#define list_splice_tail(list, head) list_splice_init(list, (head)->prev)
#define list_splice_tail_init list_splice_tail

static inline void list_splice_init(struct list_head* list, struct list_head* at) {
  if (list_empty(list)) return;
  shim_insert(list->next, list->prev, at);
  INIT_LIST_HEAD(list);
}

static inline void list_cut_before(struct list_head* to, struct list_head* from,
                                   struct list_head* node) {
  struct list_head *first = from->next, *last = node->prev;
  INIT_LIST_HEAD(to);
  if (first == node) return;
  shim_link(from, node);
  shim_insert(first, last, to);
}

#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_next_entry(at, member) container_of((at)->member.next, typeof(*(at)), member)
#define list_prev_entry(at, member) container_of((at)->member.prev, typeof(*(at)), member)
#define SHIM_WALK(at, start, head, member, step) \
  for ((at) = (start); &(at)->member != (head); (at) = step(at, member))
#define list_for_each_entry(at, head, member) \
  SHIM_WALK(at, list_first_entry(head, typeof(*(at)), member), head, member, list_next_entry)
#define list_for_each_entry_reverse(at, head, member) \
  SHIM_WALK(at, container_of((head)->prev, typeof(*(at)), member), head, member, list_prev_entry)
#define list_for_each_entry_continue(at, head, member) \
  SHIM_WALK(at, list_next_entry(at, member), head, member, list_next_entry)
#define list_for_each_entry_safe_from(at, after, head, member) \
  for (; &(at)->member != (head) && ((after) = list_next_entry(at, member)); (at) = (after))
#define list_for_each_entry_safe(at, after, head, member) \
  (at) = list_first_entry(head, typeof(*(at)), member);   \
  list_for_each_entry_safe_from(at, after, head, member)
