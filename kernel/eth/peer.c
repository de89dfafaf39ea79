// SPDX-License-Identifier: GPL-2.0-only
/* Creating and freeing a peer, what concerns all its lanes, and its description for netlink. */

#include <linux/random.h>
#include <linux/slab.h>

#include "lane.h"
#include "receiver.h"
#include "sender.h"

static size_t peer_size(const struct ueth_endpoint *endpoint)
{
	return sizeof(struct ueth_peer) + endpoint->nr_ports * sizeof(u16);
}

static struct ueth_peer *peer_alloc(struct ueth_endpoint *endpoint,
				    const struct ualink_config *config, u16 id)
{
	struct ueth_peer *peer = kzalloc(peer_size(endpoint), GFP_ATOMIC | __GFP_NOWARN);

	if (!peer)
		return NULL;
	peer->endpoint = endpoint;
	peer->route = ueth_route_to(config, id);
	peer->epoch = get_random_u64();
	spin_lock_init(&peer->lock);
	INIT_LIST_HEAD(&peer->handshakes);
	RCU_INIT_POINTER(peer->lanes[0], ueth_lane_alloc(peer, 0));
	if (ueth_peer_lane(peer, 0))
		return peer;
	kfree(peer);
	return NULL;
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

/* Fails with -ENOMEM, or with -EHOSTUNREACH if the peer is dead. */
struct ueth_lane *ueth_peer_find_or_create_lane(struct ueth_peer *peer, unsigned int index)
{
	struct ueth_lane *lane = ueth_peer_lane(peer, index);

	if (lane)
		return lane;

	spin_lock(&peer->lock);
	lane = ueth_peer_lane(peer, index);
	if (peer->dead) {
		lane = ERR_PTR(-EHOSTUNREACH);
	} else if (!lane) {
		lane = ueth_lane_alloc(peer, index);
		rcu_assign_pointer(peer->lanes[index], lane);
	}
	spin_unlock(&peer->lock);
	return lane ?: ERR_PTR(-ENOMEM);
}

/* Fails at once the operations of every lane that were sent under an earlier context. */
void ueth_peer_follow_context(struct ueth_peer *peer)
{
	struct ueth_turn turn;
	unsigned int index;

	for (index = 0; index < UETH_LANES; index++) {
		struct ueth_lane *lane = ueth_peer_lane(peer, index);

		if (!lane)
			continue;
		ueth_turn_begin(&turn, lane);
		ueth_sender_follow_context(&turn);
		ueth_turn_end(&turn);
	}
}

/* Fails the peer's operations. On return none of its requests runs, now or later. */
void ueth_peer_stop(struct ueth_peer *peer, u8 status)
{
	unsigned int index;

	spin_lock(&peer->lock);
	peer->dead = true;
	spin_unlock(&peer->lock);

	for (index = 0; index < UETH_LANES; index++)
		if (ueth_peer_lane(peer, index))
			ueth_lane_stop(ueth_peer_lane(peer, index), status);
}

/* The peer must be stopped. Sleeps. */
void ueth_peer_free(struct ueth_peer *peer)
{
	unsigned int index;

	for (index = 0; index < UETH_LANES; index++)
		ueth_lane_free(rcu_dereference_protected(peer->lanes[index], true));
	kfree_rcu(peer, rcu);
}

/* Each lane has its own view of the paths. That of the last to hear from the peer is shown. */
static void peer_describe_lane(struct ueth_lane *lane, struct ualink_peer_info *info, u64 *latest)
{
	struct ueth_turn turn;
	unsigned int counter;

	ueth_turn_begin(&turn, lane);
	for (counter = 0; counter < UALINK_PEER_COUNTERS; counter++)
		info->counters[counter] += lane->counters[counter];
	info->memory += kmalloc_size_roundup(sizeof(*lane));
	info->active |= lane->sender || lane->receiver;
	if (lane->receiver)
		info->memory += ueth_receiver_memory(lane->receiver);
	if (lane->sender) {
		info->sending = true;
		info->memory += ueth_sender_memory(&turn);
		info->window += DIV_ROUND_UP(lane->sender->congestion.window, UETH_MAX_DATA);
	}
	if (lane->sender && lane->sender->heard_at >= *latest) {
		*latest = lane->sender->heard_at;
		info->rtt_us = DIV_ROUND_UP(lane->sender->rtt.smoothed, NSEC_PER_USEC);
		ueth_paths_describe(&turn, info->paths);
	}
	ueth_turn_end(&turn);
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
	unsigned int index;
	u64 latest = 0;

	rcu_read_lock_bh();
	peer = ueth_endpoint_peer(endpoint, id);
	if (peer) {
		info->memory = kmalloc_size_roundup(peer_size(endpoint));
		for (index = 0; index < UETH_LANES; index++)
			if (ueth_peer_lane(peer, index))
				peer_describe_lane(ueth_peer_lane(peer, index), info, &latest);
	}
	rcu_read_unlock_bh();
	return peer;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_peer_info);
