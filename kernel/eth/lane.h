/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane's life and its timer. peer.h has the structure. */
#ifndef _UALINK_ETH_LANE_H
#define _UALINK_ETH_LANE_H

#include "turn.h"

struct ueth_lane *ueth_lane_alloc(struct ueth_peer *peer, unsigned int index);
void ueth_lane_end_turn(struct ueth_turn *turn) __releases(&turn->lane->lock);
void ueth_lane_expire(struct ueth_lane *lane);
void ueth_lane_stop(struct ueth_lane *lane, u8 status);
void ueth_lane_free(struct ueth_lane *lane);

#endif /* _UALINK_ETH_LANE_H */
