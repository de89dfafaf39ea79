// SPDX-License-Identifier: GPL-2.0-only
/* Creating and freeing a peer, its timer, and its description for netlink. */

#include <linux/random.h>
#include <linux/slab.h>

#include "peer.h"
#include "receiver.h"
#include "sender.h"

/**
 * ueth_peer_expire() - handle a peer's timer: detect losses, time out, or free idle state
 * @peer: the peer
 *
 * Context: Process or softirq context.
 */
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

static struct ueth_peer *peer_alloc(struct ueth_endpoint *endpoint,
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

/* Finds or makes the peer, provided that it is still a member of @vpod. */
struct ueth_peer *ueth_peer_find_or_create(struct ueth_endpoint *endpoint, u32 vpod, u16 id)
{
	const struct ualink_config *config;
	struct ueth_peer *peer;

	spin_lock(&endpoint->lock);
	config = rcu_dereference_bh(endpoint->config);
	peer = ueth_endpoint_peer(endpoint, id);
	if (endpoint->stopped) {
		peer = ERR_PTR(-ENODEV);
	} else if (config->vpod != vpod || !test_bit(id, config->members)) {
		peer = ERR_PTR(-EHOSTUNREACH);
	} else if (!peer) {
		peer = peer_alloc(endpoint, config, id);
		if (peer)
			rcu_assign_pointer(endpoint->peers[id], peer);
	}
	spin_unlock(&endpoint->lock);
	return peer ?: ERR_PTR(-ENOMEM);
}

/* The peer must be dead, and have neither a sender nor a receiver. Sleeps. */
void ueth_peer_free(struct ueth_peer *peer)
{
	del_timer_sync(&peer->timer);
	kfree_rcu(peer, rcu);
}

/**
 * ueth_peer_info() - report a peer's counters, memory and paths
 * @endpoint: the accelerator's endpoint
 * @id: the peer's ID
 * @info: out: must be zeroed
 *
 * Return: False if there is no such peer.
 */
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
