// SPDX-License-Identifier: Apache-2.0
// Socket buffers and the pages behind them.
#pragma once

#include <linux/if_ether.h>

#include "tests/model/shim/kernel.h"

// Every page here is 32 KiB long.
struct page {
  atomic_t references;
  struct page* next_free;
} __aligned(64);

void* page_address(const struct page* page);
struct page* alloc_pages(int flags, size_t size);
void put_page(struct page* page);
#define get_order(size) (size)
#define get_page(page) atomic_inc(&(page)->references)
#define page_ref_count(page) atomic_read(&(page)->references)

#define MAX_SKB_FRAGS 17
#define NET_SKB_PAD 64
#define SKB_DATA_ALIGN(size) ALIGN(size, 64)

typedef struct {
  u8* data;
  unsigned int size;
} skb_frag_t;

struct skb_shared_info {
  unsigned int nr_frags;
  skb_frag_t frags[MAX_SKB_FRAGS];
};

struct sk_buff {
  struct list_head node;
  void* dev;
  char cb[48];
  u8 *head, *data, *end, *mac_header;
  struct page* page;  // that has `head`, if any
  unsigned int len, data_len, truesize;
  __be16 protocol;
};

struct sk_buff_head {
  struct list_head list;
  unsigned int length;
  spinlock_t lock;
};

struct sk_buff* alloc_skb(unsigned int size, int flags);
struct sk_buff* build_skb(void* data, unsigned int size);
void kfree_skb(struct sk_buff* skb);
int skb_copy_bits(const struct sk_buff* skb, int offset, void* to, int length);
int skb_to_sgvec(struct sk_buff* skb, struct scatterlist* sg, int offset, int length);

#define consume_skb kfree_skb
#define skb_shinfo(skb) ((struct skb_shared_info*)(skb)->end)
#define skb_headlen(skb) ((skb)->len - (skb)->data_len)
#define skb_frag_size(frag) ((frag)->size)
#define skb_frag_address(frag) ((frag)->data)
#define skb_reserve(skb, length) ((skb)->data += (length))
#define skb_reset_mac_header(skb) ((skb)->mac_header = (skb)->data)
#define skb_reset_network_header(skb) ((void)0)
#define skb_orphan(skb) ((void)0)
#define skb_cloned(skb) false
#define skb_has_shared_frag(skb) false
#define skb_linearize_cow(skb) 0
#define __skb_trim(skb, length) ((skb)->len = (length))
#define __skb_push(skb, length) ((skb)->len += (length), (skb)->data -= (length))
#define __skb_pull(skb, length) ((skb)->len -= (length), (skb)->data += (length))
#define eth_hdr(skb) ((struct ethhdr*)(skb)->mac_header)
#define ether_addr_equal_unaligned(a, b) (memcmp(a, b, ETH_ALEN) == 0)

static inline void* __skb_put(struct sk_buff* skb, unsigned int length) {
  skb->len += length;
  assert(skb->data + skb->len <= skb->end);
  return skb->data + skb->len - length;
}

static inline void* skb_header_pointer(const struct sk_buff* skb, int offset, int length,
                                       void* buffer) {
  if (offset + length <= skb_headlen(skb)) return skb->data + offset;
  return skb_copy_bits(skb, offset, buffer, length) == 0 ? buffer : NULL;
}

#define skb_queue_head_init(queue) (__skb_queue_head_init(queue), spin_lock_init(&(queue)->lock))
#define __skb_queue_head_init(queue) (INIT_LIST_HEAD(&(queue)->list), (queue)->length = 0)
#define __skb_queue_tail(queue, skb) \
  (list_add_tail(&(skb)->node, &(queue)->list), (queue)->length++)
#define skb_queue_len(queue) ((queue)->length)
#define skb_queue_len_lockless skb_queue_len

static inline struct sk_buff* __skb_dequeue(struct sk_buff_head* queue) {
  if (queue->length == 0) return NULL;
  struct sk_buff* skb = list_first_entry(&queue->list, struct sk_buff, node);
  list_del(&skb->node);
  --queue->length;
  return skb;
}
