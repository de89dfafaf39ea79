/* SPDX-License-Identifier: GPL-2.0-only */
/* The target's side of the reliable transport. */
#ifndef _UALINK_ETH_RECEIVER_H
#define _UALINK_ETH_RECEIVER_H

#include "turn.h"

/*
 * The upper limit of timeout_ms. A target keeps results for twice as long, so that it does
 * not forget one while the sender still retries.
 */
#define UETH_MAX_TIMEOUT_MS	30000
#define UETH_LINGER_TIME	(2 * UETH_MAX_TIMEOUT_MS * NSEC_PER_MSEC)

bool ueth_receiver_request(struct ueth_turn *turn, unsigned int port, struct sk_buff *skb);
void ueth_receiver_expire(struct ueth_turn *turn);
void ueth_receiver_free(struct ueth_lane *lane);
unsigned int ueth_receiver_memory(const struct ueth_receiver *receiver);

#endif /* _UALINK_ETH_RECEIVER_H */
