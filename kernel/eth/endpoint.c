// SPDX-License-Identifier: GPL-2.0-only
/* The transport's edge: which frames are let in, and which peer gets each event. */

#include <linux/etherdevice.h>

#include "backlog.h"
#include "handshake.h"
#include "key.h"
#include "peer.h"
#include "ping.h"
#include "receiver.h"
#include "sender.h"
#include "trace.h"

void ueth_endpoint_init(struct ueth_endpoint *endpoint, const struct ueth_wire_ops *wire,
			struct ualink_accel *accel, unsigned int nr_ports,
			const struct ualink_config *config)
{
	endpoint->wire = wire;
	endpoint->accel = accel;
	endpoint->nr_ports = nr_ports;
	endpoint->body_limit = UETH_MAX_BODY;
	spin_lock_init(&endpoint->lock);
	INIT_LIST_HEAD(&endpoint->pings);
	ueth_backlog_init(endpoint);
	RCU_INIT_POINTER(endpoint->config, config);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_init);

/* @mtu is zero for a port with no device or no carrier. Callers take turns. */
void ueth_endpoint_set_mtu(struct ueth_endpoint *endpoint, unsigned int port, unsigned int mtu)
{
	u16 limit = 0;

	if (mtu >= UETH_MIN_MTU)
		limit = min_t(size_t, ALIGN_DOWN(mtu - UETH_OVERHEAD, UETH_ALIGN), UETH_MAX_BODY);
	WRITE_ONCE(endpoint->port_limit[port], limit);

	limit = UETH_MAX_BODY;
	for (port = 0; port < endpoint->nr_ports; port++)
		limit = min_not_zero(limit, endpoint->port_limit[port]);
	WRITE_ONCE(endpoint->body_limit, limit);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_set_mtu);

/* Finds or makes the peer, provided that it is still a member of @vpod. */
struct ueth_peer *ueth_endpoint_add_peer(struct ueth_endpoint *endpoint, u32 vpod, u16 id)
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
		peer = ueth_peer_alloc(endpoint, config, id);
		if (peer)
			rcu_assign_pointer(endpoint->peers[id], peer);
	}
	spin_unlock(&endpoint->lock);
	return peer ?: ERR_PTR(-ENOMEM);
}

/* Publishes @next and forgets the peers that it drops; with NULL, all of them for good. */
static void replace_config(struct ueth_endpoint *endpoint, const struct ualink_config *next)
{
	const struct ualink_config *config;
	struct ueth_peer *peer, *dropped = NULL;
	unsigned int id;

	spin_lock_bh(&endpoint->lock);
	config = rcu_dereference_bh(endpoint->config);
	for_each_set_bit(id, config->members, UALINK_MAX_ACCELS) {
		peer = ueth_endpoint_peer(endpoint, id);
		if (!peer || (next && ualink_config_keeps(config, next, id)))
			continue;
		RCU_INIT_POINTER(endpoint->peers[id], NULL);
		peer->next_dropped = dropped;
		dropped = peer;
	}
	if (next) {
		rcu_assign_pointer(endpoint->config, next);
	} else {
		WRITE_ONCE(endpoint->stopped, true);
		ueth_pings_wake(endpoint);
	}
	spin_unlock_bh(&endpoint->lock);

	while (dropped) {
		peer = dropped;
		dropped = peer->next_dropped;
		ueth_peer_destroy(peer, next ? UALINK_STATUS_NOT_MEMBER : UALINK_STATUS_NO_DEVICE);
	}
	ueth_backlog_flush(endpoint);
}

void ueth_endpoint_configure(struct ueth_endpoint *endpoint, const struct ualink_config *config)
{
	replace_config(endpoint, config);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_configure);

void ueth_endpoint_stop(struct ueth_endpoint *endpoint)
{
	replace_config(endpoint, NULL);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_stop);

void ueth_refuse(struct ueth_endpoint *endpoint, unsigned int port, enum ualink_counter reason)
{
	trace_ualink_eth_refuse(endpoint, port, reason);
	ualink_count(endpoint->accel, port, reason, 1);
}

/* NULL if there is no such slot, or it is empty. */
static struct ueth_key *key_in_slot(struct ueth_endpoint *endpoint,
				    const struct ualink_config *config, unsigned int slot)
{
	if (slot >= UALINK_KEY_SLOTS || READ_ONCE(endpoint->stopped))
		return NULL;
	return config->keys[slot].priv;
}

/* Adds the CRC, or encrypts. Returns the reason not to send the frame, or zero. */
static enum ualink_counter protect(struct ueth_endpoint *endpoint, struct sk_buff *skb)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	struct ueth_header *header = ueth_header(skb);
	struct ueth_key *key;

	if (!config->encrypted && !ueth_is_encrypted(skb)) {
		ueth_frame_seal(skb);
		return 0;
	}

	/* A frame made before a change of vPod leaves neither plain nor under the new key. */
	header->key_slot = ualink_config_send_slot(config);
	key = key_in_slot(endpoint, config, header->key_slot);
	if (!key || !ueth_is_encrypted(skb) || be32_to_cpu(header->vpod) != config->vpod ||
	    be16_to_cpu(header->source) != config->id)
		return UALINK_CNT_TX_NO_KEY;
	return ueth_key_encrypt(key, skb) ? UALINK_CNT_NO_MEMORY : 0;
}

/* Bottom halves must be off. */
void ueth_endpoint_send(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	enum ualink_counter reason;
	unsigned int length;

	trace_ualink_eth_send(port, skb);
	reason = protect(endpoint, skb);
	if (reason) {
		ualink_count(endpoint->accel, port, reason, 1);
		kfree_skb(skb);
		return;
	}
	__skb_push(skb, ETH_HLEN);
	length = skb->len;

	if (endpoint->wire->transmit(endpoint, port, skb)) {
		ualink_count(endpoint->accel, port, UALINK_CNT_TX_FRAMES, 1);
		ualink_count(endpoint->accel, port, UALINK_CNT_TX_BYTES, length);
	} else {
		ualink_count(endpoint->accel, port, UALINK_CNT_TX_DROPPED, 1);
	}
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_send);

/* A frame that goes back the way that the admitted frame @cause came. Needs no peer. */
struct sk_buff *ueth_endpoint_reply(struct ueth_endpoint *endpoint, unsigned int port,
				    const struct sk_buff *cause, enum ueth_type type,
				    unsigned int length)
{
	const struct ueth_header *header = ueth_header(cause);
	const struct ueth_route route = {
		.vpod = be32_to_cpu(header->vpod),
		.source = be16_to_cpu(header->destination),
		.destination = be16_to_cpu(header->source),
		.encrypted = ueth_is_encrypted(cause),
	};
	struct sk_buff *skb;

	skb = ueth_frame_alloc(&route, ueth_address_plane(eth_hdr(cause)->h_dest), type, length);
	if (!skb)
		ualink_count(endpoint->accel, port, UALINK_CNT_NO_MEMORY, 1);
	return skb;
}

static bool is_address(const u8 *address, u16 plane, u16 id)
{
	u8 expected[ETH_ALEN];

	ueth_address(expected, plane, id);
	return ether_addr_equal_unaligned(address, expected);
}

/* Returns the reason to refuse a frame, or zero. This is the target's half of isolation. */
static enum ualink_counter admit(const struct ualink_config *config, unsigned int port,
				 const struct sk_buff *skb)
{
	const struct ualink_port_config *ours = &config->ports[port];
	const struct ueth_header *header = ueth_header(skb);
	enum ualink_counter reason = ueth_frame_verify(skb, config->encrypted);
	u16 source;

	if (reason)
		return reason;
	if (!ours->used || be16_to_cpu(header->destination) != config->id ||
	    !is_address(eth_hdr(skb)->h_dest, ours->plane, config->id))
		return UALINK_CNT_RX_WRONG_DESTINATION;

	source = be16_to_cpu(header->source);
	if (source >= UALINK_MAX_ACCELS || source == config->id ||
	    !is_address(eth_hdr(skb)->h_source, ours->plane, source))
		return UALINK_CNT_RX_BAD_SOURCE;
	if (!config->vpod || be32_to_cpu(header->vpod) != config->vpod)
		return UALINK_CNT_RX_WRONG_VPOD;
	if (!test_bit(source, config->members))
		return UALINK_CNT_RX_NOT_MEMBER;
	return config->encrypted && !ueth_is_encrypted(skb) ? UALINK_CNT_RX_NOT_ENCRYPTED : 0;
}

static bool is_request(const struct sk_buff *skb)
{
	return ueth_header(skb)->type == UETH_REQUEST || ueth_header(skb)->type == UETH_PROBE;
}

/* Returns whether the frame was kept for later. */
static bool deliver_to_peer(struct ueth_turn *turn, unsigned int port, struct sk_buff *skb)
{
	turn->peer->counters[UALINK_CNT_RX_FRAMES]++;
	turn->peer->counters[UALINK_CNT_RX_BYTES] += ETH_HLEN + skb->len;

	switch (ueth_header(skb)->type) {
	case UETH_REQUEST:
	case UETH_PROBE:
		return ueth_receiver_request(turn, port, skb);
	case UETH_ACK:
		ueth_sender_ack(turn, port, skb);
		break;
	case UETH_IMPORT_REPLY:
		ueth_handshake_reply(turn, port, skb);
		break;
	case UETH_RESET:
		ueth_handshake_reset(turn, skb);
		break;
	}
	return false;
}

static bool deliver(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	const struct ueth_header *header = ueth_header(skb);
	struct ueth_peer *peer;
	struct ueth_turn turn;
	bool known = false, kept = false;

	if (header->type == UETH_IMPORT) {
		ueth_handshake_import(endpoint, port, skb);
		return false;
	}
	if (ueth_is_ping(skb)) {
		ueth_handshake_refuse(endpoint, port, skb);
		return false;
	}
	if (header->type == UETH_RESET && ueth_ping_answered(endpoint, port, skb))
		return false;

	peer = ueth_endpoint_peer(endpoint, be16_to_cpu(header->source));
	if (peer) {
		ueth_turn_begin(&turn, peer);
		known = !peer->dead && peer->route.vpod == be32_to_cpu(header->vpod) &&
			(!is_request(skb) || ueth_handshake_accepts(peer, ueth_body(skb)));
		if (known)
			kept = deliver_to_peer(&turn, port, skb);
		ueth_turn_end(&turn);
	}

	if (!known) {
		ueth_refuse(endpoint, port, UALINK_CNT_RX_BAD_CONTEXT);
		if (is_request(skb))
			ueth_handshake_refuse(endpoint, port, skb);
	}
	return kept;
}

static void refuse_or_deliver(struct ueth_endpoint *endpoint, unsigned int port,
			      struct sk_buff *skb, enum ualink_counter reason)
{
	if (reason) {
		ueth_refuse(endpoint, port, reason);
		kfree_skb(skb);
		return;
	}

	trace_ualink_eth_receive(port, skb);
	ualink_count(endpoint->accel, port, UALINK_CNT_RX_FRAMES, 1);
	ualink_count(endpoint->accel, port, UALINK_CNT_RX_BYTES, ETH_HLEN + skb->len);
	if (!deliver(endpoint, port, skb))
		consume_skb(skb);
}

/* Consumes a linear, unshared frame. Bottom halves must be off. */
void ueth_endpoint_receive(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	enum ualink_counter reason = admit(config, port, skb);
	struct ueth_key *key;

	if (!reason && config->encrypted) {
		key = key_in_slot(endpoint, config, ueth_header(skb)->key_slot);
		if (!key) {
			reason = UALINK_CNT_RX_NO_KEY;
		} else if (ueth_key_is_derived(key, skb)) {
			reason = ueth_key_decrypt(key, skb);
		} else {
			if (ueth_key_hold(key, port, skb))
				return;
			reason = UALINK_CNT_RX_KEY_BACKLOG;
		}
	}
	refuse_or_deliver(endpoint, port, skb, reason);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_receive);

/* Consumes a frame that @key held, and has now decrypted or refuses. Bottom halves must be off. */
void ueth_endpoint_resume(struct ueth_endpoint *endpoint, const struct ueth_key *key,
			  struct sk_buff *skb, enum ualink_counter reason)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	unsigned int port = *ueth_frame_port(skb);

	/* The configuration may have changed while it waited. */
	if (key != key_in_slot(endpoint, config, ueth_header(skb)->key_slot))
		reason = UALINK_CNT_RX_NO_KEY;
	refuse_or_deliver(endpoint, port, skb, reason ?: admit(config, port, skb));
}

/*
 * Queues @ops, which may be empty, and sends if @push. Returns why they could not
 * be queued; UALINK_STATUS_NO_MEMORY asks for a new sender in *@spare.
 */
static u8 try_queue(struct ueth_endpoint *endpoint, u16 id, struct list_head *ops, bool push,
		    struct ueth_sender **spare)
{
	u8 status = UALINK_STATUS_NOT_MEMBER;
	struct ueth_peer *peer;
	struct ueth_turn turn;

	rcu_read_lock_bh();
	peer = ueth_endpoint_peer(endpoint, id);
	if (peer) {
		ueth_turn_begin(&turn, peer);
		if (!peer->dead)
			status = ueth_sender_queue(&turn, ops, spare);
		if (status == UALINK_STATUS_OK && push)
			ueth_sender_push(&turn);
		ueth_turn_end(&turn);
	}
	rcu_read_unlock_bh();

	if (status == UALINK_STATUS_NOT_MEMBER && READ_ONCE(endpoint->stopped))
		return UALINK_STATUS_NO_DEVICE;
	return status;
}

static void queue_for_peer(struct ueth_endpoint *endpoint, u16 id, struct list_head *ops, bool push)
{
	struct ueth_sender *spare = NULL;
	struct ualink_op *op;
	u8 status;

	status = try_queue(endpoint, id, ops, push, &spare);
	if (status == UALINK_STATUS_NO_MEMORY) {
		spare = ueth_sender_alloc(endpoint->nr_ports);
		status = try_queue(endpoint, id, ops, push, &spare);
		kfree(spare);
	}
	if (status == UALINK_STATUS_OK)
		return;

	list_for_each_entry(op, ops, node)
		op->status = status;
	ualink_complete(ops);
}

/* Queues the whole batch before it sends, so that interleaved peers still get full frames. */
void ueth_endpoint_submit(struct ueth_endpoint *endpoint, struct list_head *ops)
{
	DECLARE_BITMAP(unpushed, UALINK_MAX_ACCELS) = {};
	LIST_HEAD(run);
	unsigned int id;

	while (!list_empty(ops)) {
		struct ualink_op *op = list_first_entry(ops, struct ualink_op, node);

		id = ualink_op_peer(op);
		list_for_each_entry_continue(op, ops, node)
			if (ualink_op_peer(op) != id)
				break;
		list_cut_before(&run, ops, &op->node);
		__assign_bit(id, unpushed, !list_empty(ops));
		queue_for_peer(endpoint, id, &run, list_empty(ops));
	}

	for_each_set_bit(id, unpushed, UALINK_MAX_ACCELS)
		queue_for_peer(endpoint, id, &run, true);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_submit);
