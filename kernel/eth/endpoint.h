/* SPDX-License-Identifier: GPL-2.0-only */
/* The endpoint: one accelerator's transport state, which every layer reads. */
#ifndef _UALINK_ETH_ENDPOINT_H
#define _UALINK_ETH_ENDPOINT_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "frame.h"

/* A port with less is not used. Every path is taken to carry this much. */
#define UETH_MIN_MTU 512

/* The credit, in requests, that is divided among the lanes that use an accelerator. */
#define UETH_CREDIT_POOL 4096

struct ueth_endpoint;
struct ueth_key;
struct ueth_lane;
struct ueth_peer;

/**
 * struct ueth_wire_ops - all that the transport knows of devices and of time
 * @now: nanoseconds, which only rise
 * @arm: call ueth_lane_expire() at the time lane->deadline, and not at an earlier setting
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
	u64 (*now)(struct ueth_endpoint *endpoint);
	void (*arm)(struct ueth_lane *lane);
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
	atomic_t senders;		/* lanes that are being sent on */
	atomic_t receivers;		/* lanes that are being served */
	u32 timer_lag;			/* how late timers fire, on average */
	unsigned int silences;		/* timeouts in a row whose probes are unanswered */
	u64 probed_at;			/* the last of those, in any lane */
	u64 echoed;			/* the latest stamp answered, until it passes that */
	struct work_struct backlog_work;

	u16 port_limit[UALINK_MAX_PORTS];	/* longest body; 0 if it cannot send */
	DECLARE_BITMAP(takes_signals, UALINK_MAX_ACCELS);	/* by ID */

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

/* The longest body in a frame of this MTU. */
static inline unsigned int ueth_body_limit(unsigned int mtu)
{
	return min_t(size_t, ALIGN_DOWN(mtu - UETH_OVERHEAD, UETH_ALIGN), UETH_MAX_BODY);
}

/* One lane's share of the credit. It falls even for the first @lanes, so that senders notice. */
static inline unsigned int ueth_credit_share(const atomic_t *lanes)
{
	int count = atomic_read(lanes) ?: 1;

	return max(min(UETH_CREDIT_POOL / count, UETH_SPAN + 1 - count), UETH_MIN_CREDIT);
}

/*
 * Notes what the member that sent @skb has, since a switch's signal would spoil a frame for one
 * that does not know signals. Each import and ping says it anew, so a change of driver shows.
 */
static inline void ueth_endpoint_note_features(struct ueth_endpoint *endpoint,
					       const struct sk_buff *skb, u32 features)
{
	u16 id = be16_to_cpu(ueth_header(skb)->source);
	bool takes_signals = features & UETH_FEATURE_SIGNALS;

	if (test_bit(id, endpoint->takes_signals) != takes_signals)
		assign_bit(id, endpoint->takes_signals, takes_signals);
}

/* Bottom halves must be off for as long as the peer is used. */
static inline struct ueth_peer *ueth_endpoint_peer(struct ueth_endpoint *endpoint, u16 id)
{
	return rcu_dereference_bh(endpoint->peers[id]);
}

#endif /* _UALINK_ETH_ENDPOINT_H */
