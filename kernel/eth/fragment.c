// SPDX-License-Identifier: GPL-2.0-only
/* The parts of fragment.h for frames that are not linear. They have no frag_list. */

#include <linux/ualink_provider.h>

#include "fragment.h"

/* Returns the byte at @offset, and sets @length to the bytes from there to its fragment's end. */
static const u8 *fragment_find(const struct sk_buff *skb, unsigned int offset, unsigned int *length)
{
	const skb_frag_t *frag = skb_shinfo(skb)->frags;

	if (offset < skb_headlen(skb)) {
		*length = skb_headlen(skb) - offset;
		return skb->data + offset;
	}
	for (offset -= skb_headlen(skb); offset >= skb_frag_size(frag); frag++)
		offset -= skb_frag_size(frag);
	*length = skb_frag_size(frag) - offset;
	return skb_frag_address(frag) + offset;
}

const void *ueth_fragment_run(const struct sk_buff *skb, unsigned int offset, unsigned int *length,
			      u64 to, u64 *bounce)
{
	unsigned int contiguous, past_last_word;
	const u8 *run = fragment_find(skb, offset, &contiguous);

	if (contiguous >= *length)
		return run;
	past_last_word = (to + contiguous) % sizeof(*bounce);
	if (contiguous > past_last_word) {
		*length = contiguous - past_last_word;
		return run;
	}
	*length = min_t(unsigned int, *length, sizeof(*bounce) - to % sizeof(*bounce));
	return skb_header_pointer(skb, offset, *length, bounce);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_fragment_run);

u32 ueth_fragment_crc32c(const struct sk_buff *skb, unsigned int offset, unsigned int length)
{
	unsigned int end = offset + length;
	u32 crc = U32_MAX;

	for (; offset < end; offset += length) {
		const u8 *run = fragment_find(skb, offset, &length);

		length = min(length, end - offset);
		crc = crc32c(crc, run, length);
	}
	return ~crc;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_fragment_crc32c);
