// SPDX-License-Identifier: GPL-2.0-only
/*
 * The top of the transport: setting up, configuring and stopping an accelerator's
 * endpoint, and handing submitted operations to their peers.
 */

#include <linux/slab.h>

#include "backlog.h"
#include "handshake.h"
#include "key.h"
#include "lane.h"
#include "ping.h"
#include "rx.h"
#include "sender.h"

/**
 * ueth_endpoint_init() - set up a zeroed endpoint
 * @endpoint: the accelerator's endpoint
 * @wire: its devices and its clock
 * @accel: the accelerator
 * @nr_ports: the number of ports
 * @config: the first configuration
 */
void ueth_endpoint_init(struct ueth_endpoint *endpoint, const struct ueth_wire_ops *wire,
			struct ualink_accel *accel, unsigned int nr_ports,
			const struct ualink_config *config)
{
	endpoint->wire = wire;
	endpoint->accel = accel;
	endpoint->nr_ports = nr_ports;
	spin_lock_init(&endpoint->lock);
	INIT_LIST_HEAD(&endpoint->pings);
	ueth_backlog_init(endpoint);
	RCU_INIT_POINTER(endpoint->config, config);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_init);

/**
 * ueth_endpoint_set_mtu() - set the size of a port's frames
 * @endpoint: the accelerator's endpoint
 * @port: the port's index
 * @mtu: the MTU, or 0 if the port has no device or no carrier
 */
void ueth_endpoint_set_mtu(struct ueth_endpoint *endpoint, unsigned int port, unsigned int mtu)
{
	WRITE_ONCE(endpoint->port_limit[port], mtu >= UETH_MIN_MTU ? ueth_body_limit(mtu) : 0);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_set_mtu);

/* The peer must be out of the table. On return none of its requests runs, now or later. */
static void endpoint_drop_peer(struct ueth_peer *peer, u8 status)
{
	rcu_read_lock_bh();
	ueth_peer_stop(peer, status);
	ueth_handshakes_fail(peer, status == UALINK_STATUS_NO_DEVICE ? -ENODEV : -EHOSTUNREACH);
	rcu_read_unlock_bh();

	ueth_peer_free(peer);
}

/* Publishes @next and frees the peers that it drops. NULL stops the endpoint and frees all. */
static void endpoint_replace_config(struct ueth_endpoint *endpoint,
				    const struct ualink_config *next)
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
		endpoint_drop_peer(peer, next ? UALINK_STATUS_NOT_MEMBER : UALINK_STATUS_NO_DEVICE);
	}
	ueth_backlog_flush(endpoint);
}

/**
 * ueth_endpoint_configure() - switch to a new configuration
 * @endpoint: the accelerator's endpoint
 * @config: the configuration, which is used under RCU until it is replaced
 *
 * On return, the peers that @config drops are freed, and their operations have failed.
 *
 * Context: Process context; may sleep.
 */
void ueth_endpoint_configure(struct ueth_endpoint *endpoint, const struct ualink_config *config)
{
	endpoint_replace_config(endpoint, config);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_configure);

/**
 * ueth_endpoint_stop() - fail all operations, imports and pings, now and from now on
 * @endpoint: the accelerator's endpoint
 *
 * Context: Process context; may sleep.
 */
void ueth_endpoint_stop(struct ueth_endpoint *endpoint)
{
	endpoint_replace_config(endpoint, NULL);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_stop);

/**
 * ueth_endpoint_create_key() - make a vPod's key from its secret
 * @endpoint: the accelerator's endpoint
 * @config: the configuration that will have the key
 * @secret: UALINK_SECRET_BYTES bytes, which are copied
 * @extack: for the reason of a failure
 *
 * Context: Process context; may sleep.
 * Return: The key, or an ERR_PTR().
 */
struct ueth_key *ueth_endpoint_create_key(struct ueth_endpoint *endpoint,
					  const struct ualink_config *config, const u8 *secret,
					  struct netlink_ext_ack *extack)
{
	struct ueth_key *key = ueth_key_alloc(endpoint, config, secret, extack);

	if (!IS_ERR(key))
		INIT_WORK(&key->work, ueth_rx_deferred_work);
	return key;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_create_key);

/**
 * ueth_endpoint_destroy_key() - wait for a key's deferred frames, then wipe and free it
 * @key: a key that no new frame can find any more
 *
 * Context: Process context; may sleep.
 */
void ueth_endpoint_destroy_key(struct ueth_key *key)
{
	flush_work(&key->work);
	ueth_key_free(key);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_destroy_key);

/* The operations of one queue to one peer. */
struct batch {
	struct list_head ops;		/* may be empty */
	unsigned int queue;		/* its index */
	u16 peer;
	bool push;			/* start sending */
};

/*
 * Returns an enum ualink_status. After UALINK_STATUS_NO_MEMORY, allocate a sender into
 * *@spare and retry.
 */
static u8 endpoint_try_queue(struct ueth_endpoint *endpoint, struct batch *batch,
			     struct ueth_sender **spare)
{
	u8 status = UALINK_STATUS_NOT_MEMBER;
	struct ueth_lane *lane = NULL;
	struct ueth_peer *peer;
	struct ueth_turn turn;

	rcu_read_lock_bh();
	peer = ueth_endpoint_peer(endpoint, batch->peer);
	if (peer)
		lane = ueth_peer_find_or_create_lane(peer, batch->queue % UETH_LANES);
	if (lane == ERR_PTR(-ENOMEM)) {
		status = UALINK_STATUS_NO_MEMORY;
	} else if (!IS_ERR_OR_NULL(lane)) {
		ueth_turn_begin(&turn, lane);
		if (!lane->dead)
			status = ueth_sender_queue(&turn, batch->queue / UETH_LANES, &batch->ops,
						   spare);
		if (status == UALINK_STATUS_OK && batch->push)
			ueth_sender_push(&turn);
		ueth_lane_end_turn(&turn);
	}
	rcu_read_unlock_bh();

	if (status == UALINK_STATUS_NOT_MEMBER && READ_ONCE(endpoint->stopped))
		return UALINK_STATUS_NO_DEVICE;
	return status;
}

static void endpoint_queue_batch(struct ueth_endpoint *endpoint, struct batch *batch)
{
	struct ueth_sender *spare = NULL;
	struct ualink_op *op;
	u8 status;

	status = endpoint_try_queue(endpoint, batch, &spare);
	if (status == UALINK_STATUS_NO_MEMORY) {
		spare = ueth_sender_alloc(endpoint->nr_ports);
		status = endpoint_try_queue(endpoint, batch, &spare);
		kfree(spare);
	}
	if (status == UALINK_STATUS_OK)
		return;

	list_for_each_entry(op, &batch->ops, node)
		op->status = status;
	ualink_complete(&batch->ops);
}

/* Moves to @batch those at the head of @ops that have one peer. */
static void cut_batch(struct batch *batch, struct list_head *ops)
{
	struct ualink_op *op = list_first_entry(ops, struct ualink_op, node);

	batch->queue = op->owner->index;
	batch->peer = ualink_op_peer(op);
	list_for_each_entry_continue(op, ops, node) {
		if (ualink_op_peer(op) != batch->peer)
			break;
		if (op->signal)
			ueth_pack_prepare_signal(op, list_prev_entry(op, node));
	}
	list_cut_before(&batch->ops, ops, &op->node);
}

/**
 * ueth_endpoint_submit() - queue operations on their peers, and send
 * @endpoint: the accelerator's endpoint
 * @ops: operations of one queue, for any peers; the list is emptied
 *
 * A peer starts sending only when all its operations are queued, so that a list that
 * interleaves peers still gives full frames.
 *
 * Context: Process context; may sleep.
 */
void ueth_endpoint_submit(struct ueth_endpoint *endpoint, struct list_head *ops)
{
	struct batch batch = { .ops = LIST_HEAD_INIT(batch.ops) };
	DECLARE_BITMAP(unpushed, UALINK_MAX_ACCELS) = {};
	unsigned int id;

	while (!list_empty(ops)) {
		cut_batch(&batch, ops);
		batch.push = list_empty(ops);
		__assign_bit(batch.peer, unpushed, !batch.push);
		endpoint_queue_batch(endpoint, &batch);
	}

	for_each_set_bit(id, unpushed, UALINK_MAX_ACCELS) {
		batch.peer = id;
		endpoint_queue_batch(endpoint, &batch);
	}
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_endpoint_submit);
