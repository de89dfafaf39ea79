/* SPDX-License-Identifier: GPL-2.0-only */
/* Learning how long a frame each path carries. Lengths here are of the body. */
#ifndef _UALINK_ETH_MTU_H
#define _UALINK_ETH_MTU_H

#include "turn.h"

#define UETH_MTU_PROBES 3

/* One lane's search on one path. What it finds is in peer->path_limit, for all lanes. */
struct ueth_mtu {
	u64 probe_at;
	u16 peer_limit;			/* of the peer's port; zero until it has said */
	u16 lost_length;		/* the shortest of @losses */
	u8 losses;			/* with no frame that long delivered since */
	u8 probes;			/* since the limit last changed */
};

unsigned int ueth_mtu_limit(const struct ueth_turn *turn, unsigned int port);
unsigned int ueth_mtu_ceiling(const struct ueth_turn *turn, unsigned int port);
unsigned int ueth_mtu_probes_due(struct ueth_turn *turn, unsigned int port, unsigned int *lengths);
void ueth_mtu_answered(struct ueth_turn *turn, unsigned int port, unsigned int peer_limit,
		       unsigned int length);
void ueth_mtu_delivered(struct ueth_turn *turn, unsigned int port, unsigned int length);
void ueth_mtu_lost(struct ueth_turn *turn, unsigned int port, unsigned int length);

#endif /* _UALINK_ETH_MTU_H */
