/* SPDX-License-Identifier: GPL-2.0-only */
/* Packing operations into the transactions of a request. */
#ifndef _UALINK_ETH_PACK_H
#define _UALINK_ETH_PACK_H

#include "turn.h"

/*
 * The transactions of one request: one for each of some adjacent operations of one queue.
 * No copy of the frame is kept: a retransmission writes it again from the operations.
 */
struct ueth_pack {
	struct ualink_op *first;
	u64 start;			/* byte offset within @first */
	u64 low;			/* it touches only [@low, @high) of its windows */
	u64 high;
	u16 last_length;		/* of the last transaction */
	u16 request_size;		/* of the body, at most */
	u16 answers;			/* bytes of data in the result, at most */
	u8 count;
	bool several_windows:1;
	bool has_signal:1;
};

/* The longest body that the request or its result can have. */
static inline unsigned int ueth_pack_size(const struct ueth_pack *pack)
{
	return max_t(unsigned int, pack->request_size,
		     ueth_result_size(pack->count, pack->answers));
}

/* What it takes of the congestion window. */
static inline unsigned int ueth_pack_cost(const struct ueth_pack *pack)
{
	return ueth_pack_size(pack) + UETH_OVERHEAD;
}

/* Whether @pack must run after @earlier, whose operations are unfinished too. */
static inline bool ueth_pack_follows(const struct ueth_pack *pack, const struct ueth_pack *earlier)
{
	if (pack->has_signal)
		return pack->first->owner == earlier->first->owner;
	return pack->low < earlier->high && earlier->low < pack->high &&
	       pack->first->owner == earlier->first->owner &&
	       (pack->several_windows || earlier->several_windows ||
		pack->first->remote->handle.lo == earlier->first->remote->handle.lo);
}

/* The target runs a signal only if the window takes its store, which may be gone by then. */
static inline void ueth_pack_prepare_signal(struct ualink_op *signal, const struct ualink_op *store)
{
	signal->value = store->offset + store->length;
}

struct ualink_op *ueth_pack_fill(struct ueth_turn *turn, struct ueth_pack *pack, u64 sequence,
				 struct ualink_op *op, struct list_head *ops, unsigned int limit);
unsigned int ueth_pack_write(const struct ueth_pack *pack, u64 sequence, void *records);
bool ueth_pack_read_result(const struct ueth_pack *pack, const struct sk_buff *skb);
void ueth_pack_release(const struct ueth_pack *pack, bool took_effect, struct list_head *finished);

#endif /* _UALINK_ETH_PACK_H */
