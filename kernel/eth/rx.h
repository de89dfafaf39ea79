/* SPDX-License-Identifier: GPL-2.0-only */
/* Receiving frames. */
#ifndef _UALINK_ETH_RX_H
#define _UALINK_ETH_RX_H

#include "endpoint.h"

bool ueth_rx_admit(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb,
		   enum ualink_counter reason);
void ueth_rx_frame(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
void ueth_rx_deferred_work(struct work_struct *work);

#endif /* _UALINK_ETH_RX_H */
