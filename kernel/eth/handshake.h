/* SPDX-License-Identifier: GPL-2.0-only */
/* The import handshake, on both sides. */
#ifndef _UALINK_ETH_HANDSHAKE_H
#define _UALINK_ETH_HANDSHAKE_H

#include <linux/completion.h>

#include "turn.h"

/* An import that waits for its reply. */
struct ueth_handshake {
	struct ualink_remote *remote;
	struct ueth_lane *lane;		/* NULL once it has an outcome */
	struct list_head node;
	struct completion done;
	u64 token;
	unsigned int ports_passed;	/* by the attempts so far */
	int err;
};

/* The importer's side. */
int ueth_handshake_begin(struct ueth_handshake *handshake, struct ueth_endpoint *endpoint,
			 struct ualink_remote *remote);
void ueth_handshake_send(struct ueth_handshake *handshake);
int ueth_handshake_end(struct ueth_handshake *handshake, int unanswered);
void ueth_handshake_rx_reply(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb);
void ueth_handshake_rx_reset(struct ueth_turn *turn, const struct sk_buff *skb);
void ueth_handshakes_fail(struct ueth_peer *peer, int err);

/* The exporter's side. */
void ueth_handshake_rx_import(struct ueth_endpoint *endpoint, unsigned int port,
			      const struct sk_buff *skb);
void ueth_handshake_send_reset(struct ueth_endpoint *endpoint, unsigned int port,
			       const struct sk_buff *skb);

#endif /* _UALINK_ETH_HANDSHAKE_H */
