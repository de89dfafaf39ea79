// SPDX-License-Identifier: Apache-2.0
#include "tests/model/shim/kernel.h"

enum { kPageBytes = SZ_32K, kPages = 1 << 13 };

// Only those that are used take memory. Freed ones are used again first.
static u8 memory[kPages][kPageBytes] __aligned(4096);
static struct page pages[kPages], *free_pages, *unused_pages = pages;

void* page_address(const struct page* page) { return memory[page - pages]; }

struct page* alloc_pages(int flags, size_t size) {
  assert(size <= kPageBytes);
  if (shim_out_of_memory && shim_out_of_memory()) return NULL;
  if (!free_pages && unused_pages == pages + kPages) return NULL;
  struct page* page = free_pages ? free_pages : unused_pages++;
  free_pages = page->next_free;
  page->references.counter = 1;
  return page;
}

void put_page(struct page* page) {
  if (atomic_fetch_add(-1, &page->references) > 1) return;
  page->next_free = free_pages;
  free_pages = page;
}

static struct sk_buff* wrap(void* data, unsigned int size, int flags) {
  struct sk_buff* skb = kzalloc(sizeof(*skb), flags);
  if (!skb) return NULL;
  skb->head = skb->data = data;
  skb->end = skb->head + size - SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
  skb->truesize = size;
  skb_shinfo(skb)->nr_frags = 0;
  return skb;
}

struct sk_buff* alloc_skb(unsigned int size, int flags) {
  size = SKB_DATA_ALIGN(size) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
  void* data = kmalloc(size, flags);
  struct sk_buff* skb = data ? wrap(data, size, flags) : NULL;
  if (!skb) kfree(data);
  return skb;
}

struct sk_buff* build_skb(void* data, unsigned int size) {
  struct sk_buff* skb = wrap(data, size, GFP_ATOMIC);
  if (skb) skb->page = &pages[((u8*)data - memory[0]) / kPageBytes];
  return skb;
}

void kfree_skb(struct sk_buff* skb) {
  if (!skb) return;
  for (unsigned int i = 0; i < skb_shinfo(skb)->nr_frags; ++i)
    kfree(skb_shinfo(skb)->frags[i].data);
  skb->page ? put_page(skb->page) : kfree(skb->head);
  kfree(skb);
}

int skb_to_sgvec(struct sk_buff* skb, struct scatterlist* sg, int offset, int length) {
  int count = 0;
  if (offset + length > skb->len) return -EFAULT;
  for (int i = -1; length > 0; ++i) {
    const skb_frag_t part =
        i < 0 ? (skb_frag_t){skb->data, skb_headlen(skb)} : skb_shinfo(skb)->frags[i];
    if (offset < part.size) {
      sg[count] = (struct scatterlist){part.data + offset, min(length, part.size - offset)};
      length -= sg[count++].length;
    }
    offset = max(offset - (int)part.size, 0);
  }
  return count;
}

int skb_copy_bits(const struct sk_buff* skb, int offset, void* to, int length) {
  struct scatterlist sg[MAX_SKB_FRAGS + 1];
  const int count = skb_to_sgvec((struct sk_buff*)skb, sg, offset, length);
  for (int i = 0; i < count; to += sg[i++].length) memcpy(to, sg[i].data, sg[i].length);
  return min(count, 0);
}
