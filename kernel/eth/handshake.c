// SPDX-License-Identifier: GPL-2.0-only
/*
 * The import handshake, which also sets up the context between two peers.
 *
 * A context is a connection ID. The target picks it at random, and every request
 * carries it, so frames from before either side lost its state are refused. An epoch
 * is the importer's random number for its own state: a new epoch asks for a new context.
 *
 * A new context is at first only "offered". It replaces the "granted" one when a
 * request uses it, so a delayed IMPORT cannot break a context that is in use.
 *
 * Imports travel in the first lane, whose lock guards them.
 */

#include <linux/random.h>

#include "handshake.h"
#include "path.h"
#include "peer.h"
#include "sender.h"
#include "stats.h"
#include "tx.h"

/**
 * ueth_handshake_begin() - start an import, creating the peer if necessary
 * @handshake: the caller's storage for the import
 * @endpoint: the accelerator's endpoint
 * @remote: has the handle; the reply fills in the rest
 *
 * After success, the caller must call ueth_handshake_end().
 *
 * Return: 0, or a negative errno.
 */
int ueth_handshake_begin(struct ueth_handshake *handshake, struct ueth_endpoint *endpoint,
			 struct ualink_remote *remote)
{
	struct ueth_peer *peer;
	int err;

	*handshake = (struct ueth_handshake) {
		.remote = remote,
		.token = get_random_u64(),
	};
	init_completion(&handshake->done);

	rcu_read_lock_bh();
	peer = ueth_peer_find_or_create(endpoint, rcu_dereference_bh(endpoint->config)->vpod,
					ualink_handle_id(&remote->handle));
	err = PTR_ERR_OR_ZERO(peer);
	if (!err) {
		struct ueth_lane *lane = ueth_peer_lane(peer, 0);

		spin_lock(&lane->lock);
		if (lane->dead) {
			err = -EHOSTUNREACH;
		} else {
			handshake->lane = lane;
			list_add(&handshake->node, &peer->handshakes);
		}
		spin_unlock(&lane->lock);
	}
	rcu_read_unlock_bh();
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_handshake_begin);

static void handshake_finish(struct ueth_handshake *handshake, int err)
{
	list_del(&handshake->node);
	handshake->err = err;
	complete(&handshake->done);
	/* Pairs with ueth_handshake_end(), whose caller may then free the handshake. */
	smp_store_release(&handshake->lane, NULL);
}

void ueth_handshakes_fail(struct ueth_peer *peer, int err)
{
	struct ueth_lane *lane = ueth_peer_lane(peer, 0);
	struct ueth_handshake *handshake, *next;

	spin_lock(&lane->lock);
	list_for_each_entry_safe(handshake, next, &peer->handshakes, node)
		handshake_finish(handshake, err);
	spin_unlock(&lane->lock);
}

/**
 * ueth_handshake_end() - finish an import, answered or not
 * @handshake: the import in progress
 * @unanswered: the errno to return if no reply has come
 *
 * Return: 0, or a negative errno.
 */
int ueth_handshake_end(struct ueth_handshake *handshake, int unanswered)
{
	struct ueth_lane *lane;

	rcu_read_lock_bh();
	/* Pairs with handshake_finish(). */
	lane = smp_load_acquire(&handshake->lane);
	if (lane) {
		spin_lock(&lane->lock);
		if (handshake->lane)
			handshake_finish(handshake, unanswered);
		spin_unlock(&lane->lock);
	}
	rcu_read_unlock_bh();
	return handshake->err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_handshake_end);

static void handshake_send_import(struct ueth_turn *turn, unsigned int port,
				  const struct ueth_handshake *handshake)
{
	struct sk_buff *skb = ueth_turn_frame(turn, port, UETH_IMPORT, sizeof(struct ueth_import));

	if (!skb)
		return;
	*(struct ueth_import *)ueth_body(skb) = (struct ueth_import) {
		.epoch = cpu_to_be64(turn->peer->epoch),
		.token = cpu_to_be64(handshake->token),
		.handle_hi = cpu_to_be64(handshake->remote->handle.hi),
		.handle_lo = cpu_to_be64(handshake->remote->handle.lo),
		.stamp = cpu_to_be64(turn->now),
		.features = cpu_to_be32(UETH_FEATURES),
	};
}

/* The first attempt takes one port. Later ones go through all, since any may be the last alive. */
static void handshake_send_attempt(struct ueth_turn *turn, struct ueth_handshake *handshake)
{
	unsigned int frames = handshake->ports_passed ? ueth_paths_per_retry(turn) : 1;
	unsigned int nr_ports = turn->endpoint->nr_ports, i;

	for (i = 0; i < nr_ports && frames; i++) {
		unsigned int port = ((u16)handshake->token + handshake->ports_passed++) % nr_ports;

		if (!ueth_port_usable(turn, port))
			continue;
		handshake_send_import(turn, port, handshake);
		frames--;
	}
}

/**
 * ueth_handshake_send() - send or resend the IMPORT frame, unless it has been answered
 * @handshake: the import in progress
 */
void ueth_handshake_send(struct ueth_handshake *handshake)
{
	struct ueth_lane *lane;
	struct ueth_turn turn;

	rcu_read_lock_bh();
	lane = READ_ONCE(handshake->lane);
	if (lane) {
		ueth_turn_begin(&turn, lane);
		if (handshake->lane)
			handshake_send_attempt(&turn, handshake);
		ueth_turn_end(&turn);
	}
	rcu_read_unlock_bh();
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_handshake_send);

/* The other lanes follow in ueth_peer_follow_context(), once this turn has ended. */
static void handshake_change_context(struct ueth_turn *turn, u64 context)
{
	WRITE_ONCE(turn->peer->context, context);
	ueth_sender_follow_context(turn);
}

static struct ueth_handshake *find_handshake(struct ueth_peer *peer,
					     const struct ueth_import_reply *reply)
{
	struct ueth_handshake *handshake;

	if (be64_to_cpu(reply->epoch) != peer->epoch)
		return NULL;
	list_for_each_entry(handshake, &peer->handshakes, node)
		if (handshake->token == be64_to_cpu(reply->token))
			return handshake;
	return NULL;
}

void ueth_handshake_rx_reply(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	const struct ueth_import_reply *reply = ueth_body(skb);
	struct ueth_handshake *handshake = find_handshake(turn->peer, reply);
	u64 context = be64_to_cpu(reply->context), length = be64_to_cpu(reply->length);

	if (!handshake)
		return;
	ueth_endpoint_note_features(turn->endpoint, skb, be32_to_cpu(reply->features));
	if (reply->status != UALINK_STATUS_OK) {
		handshake_finish(handshake, -ENOENT);
		return;
	}
	if (!context || !length || length > UALINK_MAX_LENGTH) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
		return;
	}

	if (context != turn->peer->context) {
		handshake_change_context(turn, context);
		WRITE_ONCE(turn->peer->base_rtt,
			   ueth_rtt_since(turn->now, be64_to_cpu(reply->stamp)));
		/* Use the context at once, so that the target stops accepting the old one. */
		ueth_sender_announce_floor(turn, port);
	}
	handshake->remote->context = context;
	handshake->remote->length = length;
	handshake->remote->rights = reply->rights & UALINK_RIGHTS_ALL;
	handshake_finish(handshake, 0);
}

void ueth_handshake_rx_reset(struct ueth_turn *turn, const struct sk_buff *skb)
{
	const struct ueth_reset *reset = ueth_body(skb);

	if (be64_to_cpu(reset->context) == turn->peer->context)
		handshake_change_context(turn, 0);
}

static bool grant_is_for(const struct ueth_grant *grant, u64 epoch)
{
	return grant->context && grant->epoch == epoch;
}

/* Returns zero if the peer has just left, or there is no memory for it. */
static u64 offer_context(struct ueth_endpoint *endpoint, u32 vpod, u16 id, u64 epoch)
{
	struct ueth_peer *peer = ueth_peer_find_or_create(endpoint, vpod, id);
	u64 context;

	if (IS_ERR(peer))
		return 0;

	spin_lock(&peer->lock);
	if (grant_is_for(&peer->granted, epoch)) {
		context = peer->granted.context;
	} else {
		if (!grant_is_for(&peer->offered, epoch)) {
			peer->offered.context = get_random_u64() ?: 1;
			peer->offered.epoch = epoch;
		}
		context = peer->offered.context;
	}
	spin_unlock(&peer->lock);
	return context;
}

/* Answers an IMPORT. One with a wrong handle gets an error, and creates no peer. */
void ueth_handshake_rx_import(struct ueth_endpoint *endpoint, unsigned int port,
			      const struct sk_buff *skb)
{
	const struct ueth_import *import = ueth_body(skb);
	u16 source = be16_to_cpu(ueth_header(skb)->source);
	u32 vpod = be32_to_cpu(ueth_header(skb)->vpod);
	struct ualink_remote remote = {
		.handle.hi = be64_to_cpu(import->handle_hi),
		.handle.lo = be64_to_cpu(import->handle_lo),
	};
	struct ualink_window *window;
	struct sk_buff *reply;

	ueth_endpoint_note_features(endpoint, skb, be32_to_cpu(import->features));
	window = ualink_window_enter(endpoint->accel, vpod, &remote.handle);
	if (window) {
		ualink_window_describe(window, &remote);
		ualink_window_leave(window, false);
		remote.context = offer_context(endpoint, vpod, source, be64_to_cpu(import->epoch));
		if (!remote.context)
			return;
	} else {
		ueth_count_refusal(endpoint, port, UALINK_CNT_RX_BAD_HANDLE);
	}

	reply = ueth_tx_alloc_reply(endpoint, port, skb, UETH_IMPORT_REPLY,
				    sizeof(struct ueth_import_reply));
	if (!reply)
		return;
	*(struct ueth_import_reply *)ueth_body(reply) = (struct ueth_import_reply) {
		.epoch = import->epoch,
		.token = import->token,
		.context = cpu_to_be64(remote.context),
		.length = cpu_to_be64(remote.length),
		.stamp = import->stamp,
		.features = import->features & cpu_to_be32(UETH_FEATURES),
		.status = remote.context ? UALINK_STATUS_OK : UALINK_STATUS_REVOKED,
		.rights = remote.rights,
	};
	ueth_tx_frame(endpoint, port, reply);
}

/* Answers a request or probe with a RESET, which says that its context is unknown here. */
void ueth_handshake_send_reset(struct ueth_endpoint *endpoint, unsigned int port,
			       const struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	struct sk_buff *reply;

	reply = ueth_tx_alloc_reply(endpoint, port, skb, UETH_RESET, sizeof(struct ueth_reset));
	if (!reply)
		return;
	((struct ueth_reset *)ueth_body(reply))->context = request->context;
	ueth_tx_frame(endpoint, port, reply);
}
