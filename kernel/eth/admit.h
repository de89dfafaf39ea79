/* SPDX-License-Identifier: GPL-2.0-only */
/* Which context and era the lanes of a peer serve. */
#ifndef _UALINK_ETH_ADMIT_H
#define _UALINK_ETH_ADMIT_H

#include "peer.h"

struct ueth_lane *ueth_admit(struct ueth_peer *peer, const struct sk_buff *skb);

#endif /* _UALINK_ETH_ADMIT_H */
