/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking and running the transactions of a received request. */
#ifndef _UALINK_ETH_TRANSACTION_H
#define _UALINK_ETH_TRANSACTION_H

#include "turn.h"

/* A request at the target, and what its transactions return. */
struct ueth_result {
	struct list_head node;
	u64 sequence;
	struct sk_buff *request;	/* while it waits for its predecessor */
	u8 *answers;			/* @short_answers, or allocated */
	u16 length;			/* of the answers: at most, and once it has run, exactly */
	u16 mute;			/* the distance to a frame whose signals must not run */
	u8 count;
	u8 port;			/* that it came by */
	u8 statuses[UETH_MAX_TRANSACTIONS] __aligned(UETH_ALIGN);
	u8 short_answers[64];
};

int ueth_transactions_prepare(const struct sk_buff *skb, struct ueth_result *result);
bool ueth_transactions_run(struct ueth_turn *turn, const struct sk_buff *skb,
			   struct ueth_result *result, bool muted);
void ueth_result_free_answers(struct ueth_result *result);

#endif /* _UALINK_ETH_TRANSACTION_H */
