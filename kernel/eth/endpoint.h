/* SPDX-License-Identifier: GPL-2.0-only */
/* The endpoint: one accelerator's transport state, which every layer reads. */
#ifndef _UALINK_ETH_ENDPOINT_H
#define _UALINK_ETH_ENDPOINT_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "frame.h"

/* A port with less cannot carry the largest transaction. */
#define UETH_MIN_MTU 512

struct ueth_endpoint;
struct ueth_key;
struct ueth_peer;

/**
 * struct ueth_wire_ops - all that the transport knows of devices and of time
 * @now: microseconds, wrapping
 * @arm: call ueth_peer_expire() once @delay microseconds have passed
 * @carrier: whether the port has carrier at this instant
 * @transmit: consume a frame whose data starts at its Ethernet header; returns
 *	whether the device took it
 * @has_room: whether the device's queue holds few enough of our frames to take more
 * @merge: optional: append the frame @skb to @packet, for the device to split again,
 *	and consume it; or return false and change neither
 *
 * wire.c implements these on network devices, and the tests on a simulation.
 */
struct ueth_wire_ops {
	u32 (*now)(struct ueth_endpoint *endpoint);
	void (*arm)(struct ueth_peer *peer, u32 delay);
	bool (*carrier)(struct ueth_endpoint *endpoint, unsigned int port);
	bool (*transmit)(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
	bool (*has_room)(struct ueth_endpoint *endpoint, unsigned int port);
	bool (*merge)(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *packet,
		      struct sk_buff *skb);
};

/* The transport of one accelerator. */
struct ueth_endpoint {
	const struct ueth_wire_ops *wire;
	struct ualink_accel *accel;
	unsigned int nr_ports;
	atomic_t receivers;		/* peers being served, which share the credit */
	struct work_struct backlog_work;

	u16 body_limit;			/* the longest body that fits every live port */
	u16 port_limit[UALINK_MAX_PORTS];	/* longest body; 0 if it cannot send */

	spinlock_t lock;		/* guards writes to the rest */
	bool stopped;
	struct list_head pings;
	struct list_head backlog;		/* see backlog.c */
	const struct ualink_config __rcu *config;
	struct ueth_peer __rcu *peers[UALINK_MAX_ACCELS];
};

void ueth_endpoint_init(struct ueth_endpoint *endpoint, const struct ueth_wire_ops *wire,
			struct ualink_accel *accel, unsigned int nr_ports,
			const struct ualink_config *config);
void ueth_endpoint_configure(struct ueth_endpoint *endpoint, const struct ualink_config *config);
void ueth_endpoint_stop(struct ueth_endpoint *endpoint);
void ueth_endpoint_set_mtu(struct ueth_endpoint *endpoint, unsigned int port, unsigned int mtu);
struct ueth_key *ueth_endpoint_create_key(struct ueth_endpoint *endpoint,
					  const struct ualink_config *config, const u8 *secret,
					  struct netlink_ext_ack *extack);
void ueth_endpoint_destroy_key(struct ueth_key *key);
void ueth_endpoint_submit(struct ueth_endpoint *endpoint, struct list_head *ops);

/* Bottom halves must be off for as long as the peer is used. */
static inline struct ueth_peer *ueth_endpoint_peer(struct ueth_endpoint *endpoint, u16 id)
{
	return rcu_dereference_bh(endpoint->peers[id]);
}

#endif /* _UALINK_ETH_ENDPOINT_H */
