/* SPDX-License-Identifier: GPL-2.0-only */
/* Passing a checked frame to the part of the transport that it is for. */
#ifndef _UALINK_ETH_DISPATCH_H
#define _UALINK_ETH_DISPATCH_H

#include "endpoint.h"

bool ueth_dispatch(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);

#endif /* _UALINK_ETH_DISPATCH_H */
