/* SPDX-License-Identifier: GPL-2.0-only */
/* Transmitting frames. */
#ifndef _UALINK_ETH_TX_H
#define _UALINK_ETH_TX_H

#include "endpoint.h"

void ueth_tx_frame(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
void ueth_tx_frames(struct ueth_endpoint *endpoint, struct sk_buff_head *frames);
struct sk_buff *ueth_tx_alloc_reply(struct ueth_endpoint *endpoint, unsigned int port,
				    const struct sk_buff *cause, enum ueth_type type,
				    unsigned int length);

#endif /* _UALINK_ETH_TX_H */
