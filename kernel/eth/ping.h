/* SPDX-License-Identifier: GPL-2.0-only */
/* Probing chosen paths for UALINK_CMD_PING. */
#ifndef _UALINK_ETH_PING_H
#define _UALINK_ETH_PING_H

#include <linux/wait.h>

#include "endpoint.h"

struct ueth_ping_path {
	DECLARE_BITMAP(awaited, UALINK_MAX_PING_COUNT);	/* by round */
	u64 sent_at;					/* in the latest round */
};

/* A ping in progress. endpoint->lock guards it and *@result. */
struct ueth_ping {
	struct list_head node;
	struct ueth_endpoint *endpoint;
	struct ualink_ping *result;
	wait_queue_head_t wait;
	u64 token;
	u32 vpod;
	unsigned int rounds;		/* rounds begun */
	unsigned int awaited;		/* answers outstanding */
	unsigned int awaited_latest;	/* of those, for the latest round */
	struct ueth_ping_path paths[];
};

static inline bool ueth_is_ping(const struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);

	return ueth_header(skb)->type == UETH_PROBE && request->ping;
}

int ueth_ping_run(struct ueth_endpoint *endpoint, struct ualink_ping *result);
void ueth_ping_answer(struct ueth_endpoint *endpoint, unsigned int port, const struct sk_buff *skb);
bool ueth_ping_answered(struct ueth_endpoint *endpoint, unsigned int port,
			const struct sk_buff *skb);
void ueth_pings_wake(struct ueth_endpoint *endpoint);

/* The steps of ueth_ping_run(), for a caller with a clock of its own. */
struct ueth_ping *ueth_ping_begin(struct ueth_endpoint *endpoint, struct ualink_ping *result);
void ueth_ping_send_round(struct ueth_ping *ping);
void ueth_ping_end(struct ueth_ping *ping);

#endif /* _UALINK_ETH_PING_H */
