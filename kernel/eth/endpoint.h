/* SPDX-License-Identifier: GPL-2.0-only */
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
 *
 * port.c implements these on network devices, and the tests on a simulation.
 */
struct ueth_wire_ops {
	u32 (*now)(struct ueth_endpoint *endpoint);
	void (*arm)(struct ueth_peer *peer, u32 delay);
	bool (*carrier)(struct ueth_endpoint *endpoint, unsigned int port);
	bool (*transmit)(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
};

/* The transport of one accelerator. */
struct ueth_endpoint {
	const struct ueth_wire_ops *wire;
	struct ualink_accel *accel;
	unsigned int nr_ports;
	atomic_t receivers;
	struct work_struct backlog_work;

	u16 body_limit;			/* of a frame that fits every port */
	u16 port_limit[UALINK_MAX_PORTS];	/* zero while the port cannot send */

	spinlock_t lock;		/* guards writes to the rest */
	bool stopped;
	struct list_head pings;
	struct list_head backlog;		/* see backlog.c */
	const struct ualink_config __rcu *config;
	struct ueth_peer __rcu *peers[UALINK_MAX_ACCELS];
};

/*
 * One event's work on a peer: a submission, a frame or a timer. What it sends
 * and completes is collected here, and leaves once the peer's lock is dropped.
 */
struct ueth_turn {
	struct ueth_endpoint *endpoint;
	const struct ualink_config *config;
	struct ueth_peer *peer;
	struct sk_buff_head frames;
	struct list_head finished;
	struct list_head backlog;	/* failed, but too many to finish in this turn */
	unsigned int drops_left;	/* doomed operations that it may still pass over */
	u32 now;
};

extern unsigned int ueth_timeout_ms;

void ueth_endpoint_init(struct ueth_endpoint *endpoint, const struct ueth_wire_ops *wire,
			struct ualink_accel *accel, unsigned int nr_ports,
			const struct ualink_config *config);
void ueth_endpoint_configure(struct ueth_endpoint *endpoint, const struct ualink_config *config);
void ueth_endpoint_stop(struct ueth_endpoint *endpoint);
void ueth_endpoint_set_mtu(struct ueth_endpoint *endpoint, unsigned int port, unsigned int mtu);
void ueth_endpoint_receive(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
void ueth_endpoint_resume(struct ueth_endpoint *endpoint, const struct ueth_key *key,
			  struct sk_buff *skb, enum ualink_counter reason);
void ueth_endpoint_submit(struct ueth_endpoint *endpoint, struct list_head *ops);
struct ueth_peer *ueth_endpoint_add_peer(struct ueth_endpoint *endpoint, u32 vpod, u16 id);
void ueth_endpoint_send(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb);
struct sk_buff *ueth_endpoint_reply(struct ueth_endpoint *endpoint, unsigned int port,
				    const struct sk_buff *cause, enum ueth_type type,
				    unsigned int length);
void ueth_refuse(struct ueth_endpoint *endpoint, unsigned int port, enum ualink_counter reason);

/* Bottom halves must be off for as long as the peer is used. */
static inline struct ueth_peer *ueth_endpoint_peer(struct ueth_endpoint *endpoint, u16 id)
{
	return rcu_dereference_bh(endpoint->peers[id]);
}

#endif /* _UALINK_ETH_ENDPOINT_H */
