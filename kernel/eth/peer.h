/* SPDX-License-Identifier: GPL-2.0-only */
/* A peer: all transport state towards one accelerator on another host. */
#ifndef _UALINK_ETH_PEER_H
#define _UALINK_ETH_PEER_H

#include <linux/time64.h>
#include <linux/timer.h>

#include "endpoint.h"

/* Times in the transport are microseconds. An idle peer's sender or receiver lasts this long. */
#define UETH_IDLE_TIME (2 * USEC_PER_SEC)

/* A context, and the epoch of the importer that it was chosen for. */
struct ueth_grant {
	u64 context;
	u64 epoch;
};

/* Lasts until the peer leaves the vPod. While the peer is idle, this is all of its memory. */
struct ueth_peer {
	struct ueth_endpoint *endpoint;
	struct ueth_route route;	/* of frames to it */

	spinlock_t lock;		/* guards the rest, the sender and the receiver */
	bool dead;
	bool armed;			/* the timer is set for @deadline */
	u32 deadline;
	struct timer_list timer;

	/* As the initiator: our operations on its windows. */
	u32 rtt;			/* the first estimate for the next sender */
	u64 epoch;
	u64 context;			/* zero until an import has succeeded */
	u64 next_sequence;
	struct list_head handshakes;
	struct ueth_sender *sender;	/* NULL while idle */

	/* As the target: its operations on our windows. */
	struct ueth_grant granted;
	struct ueth_grant offered;	/* replaces @granted when a frame first uses it */
	u64 floor;
	struct ueth_receiver *receiver;	/* NULL while idle */

	u64 counters[UALINK_PEER_COUNTERS];
	union {
		struct ueth_peer *next_dropped;
		struct rcu_head rcu;
	};
};

struct ueth_peer *ueth_peer_find_or_create(struct ueth_endpoint *endpoint, u32 vpod, u16 id);
void ueth_peer_free(struct ueth_peer *peer);
void ueth_peer_expire(struct ueth_peer *peer);
bool ueth_peer_info(struct ueth_endpoint *endpoint, u16 id, struct ualink_peer_info *info);

#endif /* _UALINK_ETH_PEER_H */
