// SPDX-License-Identifier: GPL-2.0-only
/* A peer's life, its timer, and the turns in which events work on it. */

#include <linux/random.h>
#include <linux/slab.h>

#include "backlog.h"
#include "handshake.h"
#include "peer.h"
#include "receiver.h"
#include "sender.h"

/* Bottom halves must be off. The caller checks peer->dead. */
void ueth_turn_begin(struct ueth_turn *turn, struct ueth_peer *peer)
	__acquires(&peer->lock)
{
	spin_lock(&peer->lock);
	turn->endpoint = peer->endpoint;
	turn->config = rcu_dereference_bh(peer->endpoint->config);
	turn->peer = peer;
	turn->now = peer->endpoint->wire->now(peer->endpoint);
	__skb_queue_head_init(&turn->frames);
	INIT_LIST_HEAD(&turn->finished);
	INIT_LIST_HEAD(&turn->backlog);
	turn->drops_left = UETH_TURN_OPS;
}

void ueth_turn_end(struct ueth_turn *turn)
	__releases(&turn->peer->lock)
{
	struct sk_buff *skb;

	spin_unlock(&turn->peer->lock);
	while ((skb = __skb_dequeue(&turn->frames)))
		ueth_endpoint_send(turn->endpoint, *ueth_frame_port(skb), skb);
	if (!list_empty(&turn->finished))
		ualink_complete(&turn->finished);
	if (!list_empty(&turn->backlog))
		ueth_backlog_defer(turn->endpoint, &turn->backlog);
}

/* A frame that leaves when the turn ends. Without memory it is lost, like any other. */
struct sk_buff *ueth_turn_frame(struct ueth_turn *turn, unsigned int port, enum ueth_type type,
				unsigned int length)
{
	struct ueth_peer *peer = turn->peer;
	struct sk_buff *skb;

	skb = ueth_frame_alloc(&peer->route, turn->config->ports[port].plane, type, length);
	if (!skb) {
		ualink_count(turn->endpoint->accel, port, UALINK_CNT_NO_MEMORY, 1);
		return NULL;
	}
	*ueth_frame_port(skb) = port;
	__skb_queue_tail(&turn->frames, skb);
	peer->counters[UALINK_CNT_TX_FRAMES]++;
	peer->counters[UALINK_CNT_TX_BYTES] += ETH_HLEN + skb->len + ueth_trailer_length(skb);
	return skb;
}

/* Counts for both the peer and the port. */
void ueth_turn_count(struct ueth_turn *turn, unsigned int port, enum ualink_counter counter)
{
	turn->peer->counters[counter]++;
	ualink_count(turn->endpoint->accel, port, counter, 1);
}

/* The timer only ever moves earlier, so steady traffic hardly touches it. */
void ueth_turn_wake_at(struct ueth_turn *turn, u32 deadline)
{
	struct ueth_peer *peer = turn->peer;

	if (peer->armed && !ueth_time_before(deadline, peer->deadline))
		return;
	peer->armed = true;
	peer->deadline = deadline;
	turn->endpoint->wire->arm(peer, max_t(s32, deadline - turn->now, 0));
}

void ueth_peer_expire(struct ueth_peer *peer)
{
	struct ueth_turn turn;

	rcu_read_lock_bh();
	ueth_turn_begin(&turn, peer);
	peer->armed = false;
	if (peer->sender)
		ueth_sender_expire(&turn);
	if (peer->receiver)
		ueth_receiver_expire(&turn);
	ueth_turn_end(&turn);
	rcu_read_unlock_bh();
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_peer_expire);

static void peer_timer(struct timer_list *timer)
{
	ueth_peer_expire(container_of(timer, struct ueth_peer, timer));
}

struct ueth_peer *ueth_peer_alloc(struct ueth_endpoint *endpoint,
				  const struct ualink_config *config, u16 id)
{
	struct ueth_peer *peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);

	if (!peer)
		return NULL;
	peer->endpoint = endpoint;
	peer->route = ueth_route_to(config, id);
	peer->epoch = get_random_u64();
	spin_lock_init(&peer->lock);
	timer_setup(&peer->timer, peer_timer, 0);
	INIT_LIST_HEAD(&peer->handshakes);
	return peer;
}

/* The peer is out of the table. On return nothing from it runs, now or later. */
void ueth_peer_destroy(struct ueth_peer *peer, u8 status)
{
	struct ueth_turn turn;

	rcu_read_lock_bh();
	ueth_turn_begin(&turn, peer);
	peer->dead = true;
	ueth_handshakes_fail(peer, status == UALINK_STATUS_NO_DEVICE ? -ENODEV : -EHOSTUNREACH);
	ueth_sender_abandon(&turn, status);
	ueth_sender_free(peer);
	ueth_receiver_free(peer);
	ueth_turn_end(&turn);
	rcu_read_unlock_bh();

	del_timer_sync(&peer->timer);
	kfree_rcu(peer, rcu);
}

bool ueth_peer_info(struct ueth_endpoint *endpoint, u16 id, struct ualink_peer_info *info)
{
	struct ueth_peer *peer;
	struct ueth_turn turn;

	rcu_read_lock_bh();
	peer = ueth_endpoint_peer(endpoint, id);
	if (peer) {
		ueth_turn_begin(&turn, peer);
		memcpy(info->counters, peer->counters, sizeof(info->counters));
		info->memory = kmalloc_size_roundup(sizeof(*peer));
		info->active = peer->sender || peer->receiver;
		if (peer->sender)
			ueth_sender_describe(&turn, info);
		if (peer->receiver)
			info->memory += ueth_receiver_memory(peer->receiver);
		ueth_turn_end(&turn);
	}
	rcu_read_unlock_bh();
	return peer;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_peer_info);
