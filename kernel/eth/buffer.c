// SPDX-License-Identifier: GPL-2.0-only
/*
 * Buffers for frames. A full frame is just over 4 KiB, so the slab would round it
 * up to 8 KiB and, with init_on_alloc, clear all of that first. Each CPU therefore
 * keeps the pages of its large frames, and reuses those that the stack has let go.
 */

#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>

#include "buffer.h"

#define BUFFER_SIZE	SZ_8K
#define BUFFERS_PER_CPU	32
#define BUFFER_GFP	(GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC)

struct buffer_cache {
	struct page *pages[BUFFERS_PER_CPU];
};

static DEFINE_PER_CPU(struct buffer_cache, caches);

static struct page *find_idle_page(void)
{
	struct page **pages = this_cpu_ptr(&caches)->pages;
	unsigned int i;

	lockdep_assert_in_softirq();
	for (i = 0; i < BUFFERS_PER_CPU; i++) {
		if (!pages[i])
			pages[i] = alloc_pages(BUFFER_GFP | __GFP_COMP, get_order(BUFFER_SIZE));
		if (!pages[i] || page_ref_count(pages[i]) == 1)
			return pages[i];
	}
	return NULL;
}

/* The buffer is not cleared. Bottom halves must be off for a large one. */
struct sk_buff *ueth_buffer_alloc(unsigned int size)
{
	bool large = size > SKB_WITH_OVERHEAD(BUFFER_SIZE / 2) &&
		     size <= SKB_WITH_OVERHEAD(BUFFER_SIZE);
	struct page *page = large ? find_idle_page() : NULL;
	struct sk_buff *skb;

	if (!page)
		return alloc_skb(size, BUFFER_GFP);
	skb = build_skb(page_address(page), BUFFER_SIZE);
	if (skb)
		get_page(page);
	return skb;
}

/* Drops only the caches' references: a frame still in the stack has one of its own. */
void ueth_buffers_free(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < BUFFERS_PER_CPU && per_cpu(caches, cpu).pages[i]; i++)
			put_page(per_cpu(caches, cpu).pages[i]);
}
