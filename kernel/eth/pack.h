/* SPDX-License-Identifier: GPL-2.0-only */
/* Packing operations into the transactions of a request. */
#ifndef _UALINK_ETH_PACK_H
#define _UALINK_ETH_PACK_H

#include "turn.h"

/*
 * The transactions of one request, as a range of the sender's list of operations. No copy
 * of the frame is kept: a retransmission writes it again from the operations.
 */
struct ueth_pack {
	struct ualink_op *first;
	u64 start;			/* byte offset within @first */

	/* It touches [@low, @high) of the window with this handle.lo; 0 for several windows. */
	u64 window;
	u64 low;
	u64 high;

	u16 count;
	u16 records;			/* bytes in the request, at most */
	u16 answers;			/* bytes of data in the result, at most */
};

/* The longest body that the request or its result can have. */
static inline unsigned int ueth_pack_size(const struct ueth_pack *pack)
{
	return max(sizeof(struct ueth_request) + pack->records,
		   sizeof(struct ueth_ack) + ueth_result_size(pack->count, pack->answers));
}

static inline bool ueth_packs_overlap(const struct ueth_pack *a, const struct ueth_pack *b)
{
	return !a->window || !b->window ||
	       (a->window == b->window && a->low < b->high && b->low < a->high);
}

struct ualink_op *ueth_pack_fill(struct ueth_turn *turn, struct ueth_pack *pack,
				 struct ualink_op *op, struct list_head *ops, unsigned int limit);
unsigned int ueth_pack_write(const struct ueth_pack *pack, void *records);
bool ueth_pack_read_result(const struct ueth_pack *pack, const u8 *result, unsigned int count,
			   unsigned int length);
void ueth_pack_release(const struct ueth_pack *pack, bool took_effect, struct list_head *finished);

#endif /* _UALINK_ETH_PACK_H */
