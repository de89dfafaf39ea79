// SPDX-License-Identifier: GPL-2.0-only
/*
 * Buffers for frames. The slab would round a large frame up to a power of two and, with
 * init_on_alloc, clear all of that first. Each CPU therefore cuts large frames from a ring
 * of chunks, and reuses a chunk once the stack has let go of all its frames. Being parts
 * of pages, such frames can also be joined without a copy; see ueth_udp_merge().
 */

#include <linux/local_lock.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>

#include "buffer.h"

#define LARGE_FRAME	SZ_1K
#define CHUNK_SIZE	SZ_32K
#define CHUNKS_PER_CPU	32
#define BUFFER_GFP	(GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC)

struct buffer_ring {
	local_lock_t lock;		/* on PREEMPT_RT, bottom halves can be preempted */
	unsigned int newest;
	unsigned int left;		/* unused bytes at the end of the newest chunk */
	struct page *chunks[CHUNKS_PER_CPU];
};

static DEFINE_PER_CPU(struct buffer_ring, rings) = { .lock = INIT_LOCAL_LOCK(lock) };

static bool chunk_is_idle(const struct page *chunk)
{
	return chunk && page_ref_count(chunk) == 1;
}

/*
 * Takes the first idle chunk, so that no more are in use than the frames in flight need, and
 * those stay in the cache. If all are busy, replaces the one after the newest.
 */
static void ring_refill(struct buffer_ring *ring)
{
	unsigned int index = 0;
	struct page **chunk;

	while (index < CHUNKS_PER_CPU && ring->chunks[index] && !chunk_is_idle(ring->chunks[index]))
		index++;
	ring->newest = index < CHUNKS_PER_CPU ? index : (ring->newest + 1) % CHUNKS_PER_CPU;
	chunk = &ring->chunks[ring->newest];
	if (!chunk_is_idle(*chunk)) {
		if (*chunk)
			put_page(*chunk);
		*chunk = alloc_pages(BUFFER_GFP | __GFP_COMP, get_order(CHUNK_SIZE));
	}
	ring->left = *chunk ? CHUNK_SIZE : 0;
}

static struct sk_buff *ring_cut(struct buffer_ring *ring, unsigned int size)
{
	struct sk_buff *skb;
	struct page *chunk;

	size = SKB_DATA_ALIGN(size) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	if (ring->left < size)
		ring_refill(ring);
	if (ring->left < size)
		return NULL;
	chunk = ring->chunks[ring->newest];
	skb = build_skb(page_address(chunk) + CHUNK_SIZE - ring->left, size);
	if (skb) {
		get_page(chunk);
		ring->left -= size;
	}
	return skb;
}

/* The buffer is not cleared. Bottom halves must be off for a large one. */
struct sk_buff *ueth_buffer_alloc(unsigned int size)
{
	struct sk_buff *skb = NULL;

	if (size >= LARGE_FRAME) {
		lockdep_assert_in_softirq();
		local_lock(&rings.lock);
		skb = ring_cut(this_cpu_ptr(&rings), size);
		local_unlock(&rings.lock);
	}
	return skb ?: alloc_skb(size, BUFFER_GFP);
}

/* Drops only the rings' references: a frame still in the stack has one of its own. */
void ueth_buffers_free(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < CHUNKS_PER_CPU; i++)
			if (per_cpu(rings, cpu).chunks[i])
				put_page(per_cpu(rings, cpu).chunks[i]);
}
