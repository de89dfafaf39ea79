/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A turn is the handling of one event on one lane (a submission, a received frame
 * or the timer), from taking the lane's lock to dropping it. Frames to send and
 * operations to complete are collected meanwhile, and handed on only after the
 * unlock, so that the CRC, the device and the queues run outside the lock.
 */
#ifndef _UALINK_ETH_TURN_H
#define _UALINK_ETH_TURN_H

#include "peer.h"

struct ueth_turn {
	struct ueth_endpoint *endpoint;
	const struct ualink_config *config;
	struct ueth_peer *peer;
	struct ueth_lane *lane;
	struct sk_buff_head frames;
	struct list_head finished;
	struct list_head backlog;	/* failed, but too many to finish in this turn */
	unsigned int skip_budget;	/* failed operations that it may still skip */
	bool send_more;			/* another turn could send another run */
	u64 now;
	u64 lag;			/* endpoint->timer_lag */
};

void ueth_turn_begin(struct ueth_turn *turn, struct ueth_lane *lane) __acquires(&lane->lock);
void ueth_turn_end(struct ueth_turn *turn) __releases(&turn->lane->lock);
void ueth_turn_wake_at(struct ueth_turn *turn, u64 deadline);
struct sk_buff *ueth_turn_frame(struct ueth_turn *turn, unsigned int port, enum ueth_type type,
				unsigned int length);
void ueth_turn_count(struct ueth_turn *turn, unsigned int port, enum ualink_counter counter);

#endif /* _UALINK_ETH_TURN_H */
