// SPDX-License-Identifier: GPL-2.0-only
/* Starting and ending a turn, and queueing frames and timers during one. See turn.h. */

#include "backlog.h"
#include "turn.h"
#include "tx.h"

/* Bottom halves must be off. The caller checks lane->dead. */
void ueth_turn_begin(struct ueth_turn *turn, struct ueth_lane *lane)
	__acquires(&lane->lock)
{
	struct ueth_endpoint *endpoint = lane->peer->endpoint;

	spin_lock(&lane->lock);
	turn->endpoint = endpoint;
	turn->config = rcu_dereference_bh(endpoint->config);
	turn->peer = lane->peer;
	turn->lane = lane;
	turn->now = endpoint->wire->now(endpoint);
	turn->lag = READ_ONCE(endpoint->timer_lag);
	turn->send_more = false;
	__skb_queue_head_init(&turn->frames);
	INIT_LIST_HEAD(&turn->finished);
	INIT_LIST_HEAD(&turn->backlog);
	turn->skip_budget = UETH_TURN_OPS;
}

void ueth_turn_end(struct ueth_turn *turn)
	__releases(&turn->lane->lock)
{
	spin_unlock(&turn->lane->lock);
	ueth_tx_frames(turn->endpoint, &turn->frames);
	if (!list_empty(&turn->finished))
		ualink_complete(&turn->finished);
	if (!list_empty(&turn->backlog))
		ueth_backlog_defer(turn->endpoint, &turn->backlog);
}

/* Allocates a frame that is sent when the turn ends. NULL is handled like a loss on the wire. */
struct sk_buff *ueth_turn_frame(struct ueth_turn *turn, unsigned int port, enum ueth_type type,
				unsigned int length)
{
	struct ueth_lane *lane = turn->lane;
	struct sk_buff *skb;

	skb = ueth_frame_alloc(&lane->route, turn->config->ports[port].plane, type, length);
	if (!skb) {
		ualink_count(turn->endpoint->accel, port, UALINK_CNT_NO_MEMORY, 1);
		return NULL;
	}
	*ueth_frame_port(skb) = port;
	__skb_queue_tail(&turn->frames, skb);
	lane->counters[UALINK_CNT_TX_FRAMES]++;
	lane->counters[UALINK_CNT_TX_BYTES] += ETH_HLEN + skb->len + ueth_trailer_length(skb);
	return skb;
}

/* Counts for both the lane and the port. */
void ueth_turn_count(struct ueth_turn *turn, unsigned int port, enum ualink_counter counter)
{
	turn->lane->counters[counter]++;
	ualink_count(turn->endpoint->accel, port, counter, 1);
}

/* Sets the timer, unless it is due earlier already. So steady traffic rarely has to touch it. */
void ueth_turn_wake_at(struct ueth_turn *turn, u64 deadline)
{
	deadline = max(deadline, turn->now);
	if (deadline >= turn->lane->deadline)
		return;
	turn->lane->deadline = deadline;
	turn->endpoint->wire->arm(turn->lane);
}
