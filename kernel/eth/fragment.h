/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading a received frame where it lies. NICs deliver a large frame in several pages,
 * and joining them would be one more pass over every byte. Offsets count from skb->data,
 * and the bytes asked for must be within the frame.
 */
#ifndef _UALINK_ETH_FRAGMENT_H
#define _UALINK_ETH_FRAGMENT_H

#include <linux/crc32c.h>
#include <linux/skbuff.h>

const void *ueth_fragment_run(const struct sk_buff *skb, unsigned int offset, unsigned int *length,
			      u64 to, u64 *bounce);
u32 ueth_fragment_crc32c(const struct sk_buff *skb, unsigned int offset, unsigned int length);

/**
 * ueth_frame_run() - find the next run of contiguous bytes, to copy them
 * @skb: the frame
 * @offset: where the run starts
 * @length: the bytes wanted, not zero; shortened to those of the run
 * @to: the address, or the offset in a window, that the run will be copied to
 * @bounce: room for one word
 *
 * A run is never cut inside an aligned word of the destination, so no word is torn. A
 * word that lies across two fragments is joined in @bounce, and is a run of its own.
 *
 * Return: The start of the run.
 */
static inline const void *ueth_frame_run(const struct sk_buff *skb, unsigned int offset,
					 unsigned int *length, u64 to, u64 *bounce)
{
	if (offset + *length <= skb_headlen(skb))
		return skb->data + offset;
	return ueth_fragment_run(skb, offset, length, to, bounce);
}

/* With the usual initial value and final inversion. */
static inline u32 ueth_frame_crc32c(const struct sk_buff *skb, unsigned int offset,
				    unsigned int length)
{
	if (offset + length <= skb_headlen(skb))
		return ~crc32c(U32_MAX, skb->data + offset, length);
	return ueth_fragment_crc32c(skb, offset, length);
}

#endif /* _UALINK_ETH_FRAGMENT_H */
