/* SPDX-License-Identifier: GPL-2.0-only */
/* An all-reduce by the switches' engines. */
#ifndef _UALINK_ETH_REDUCE_H
#define _UALINK_ETH_REDUCE_H

#include "engine.h"

int ueth_reduce(struct ueth_engines *engines, const struct ualink_reduce *args, void *data);
void ueth_reduce_rx_frame(struct ueth_engines *engines, unsigned int port, struct sk_buff *skb);

#endif /* _UALINK_ETH_REDUCE_H */
