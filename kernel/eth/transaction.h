/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking and running the transactions of a received request. */
#ifndef _UALINK_ETH_TRANSACTION_H
#define _UALINK_ETH_TRANSACTION_H

#include "turn.h"

/* What a request's transactions returned, as it goes in an ACK. */
struct ueth_result {
	u16 count;
	u16 length;
	u8 data[] __aligned(UETH_ALIGN);
};

struct ueth_result *ueth_transactions_prepare(const struct sk_buff *skb);
bool ueth_transactions_run(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb,
			   struct ueth_result *result);

#endif /* _UALINK_ETH_TRANSACTION_H */
