/* SPDX-License-Identifier: GPL-2.0-only */
/* A peer: all transport state towards one accelerator on another host. */
#ifndef _UALINK_ETH_PEER_H
#define _UALINK_ETH_PEER_H

#include <linux/hrtimer.h>
#include <linux/time64.h>

#include "endpoint.h"

/* Times in the transport are nanoseconds. An idle lane's sender or receiver lasts this long. */
#define UETH_IDLE_TIME	(2 * NSEC_PER_SEC)
#define UETH_NEVER	U64_MAX

/*
 * One sequence space in each direction. A queue's operations to a peer all take one lane.
 * Lanes share no lock, window or timer, so they run on several CPUs and do not wait for
 * each other. A lane is made at its first use, and lasts as long as its peer.
 */
struct ueth_lane {
	struct ueth_peer *peer;
	struct ueth_route route;	/* of its frames */

	spinlock_t lock;		/* guards the rest, the sender and the receiver */
	u64 deadline;			/* of the timer, or UETH_NEVER */
	union {
		struct hrtimer timer;
		struct rcu_head rcu;
	};

	/* As the initiator: our operations on the peer's windows. */
	u64 context;			/* follows peer->context */
	u64 next_sequence;		/* while there is no sender */
	struct ueth_sender *sender;	/* NULL while idle */

	/* As the target: its operations on our windows. admit.c explains the first three. */
	u64 served_context;
	u32 served_era;
	bool admitted;
	bool dead;
	u16 signal;			/* the worst since the last ACK, which the next echoes */
	u64 floor;
	struct ueth_receiver *receiver;	/* NULL while idle */

	u64 counters[UALINK_PEER_COUNTERS];
};

/* A context, and the epoch of the importer that it was chosen for. */
struct ueth_grant {
	u64 context;
	u64 epoch;
};

/* Lasts until the peer leaves the vPod. */
struct ueth_peer {
	struct ueth_endpoint *endpoint;
	struct ueth_route route;	/* of the first lane */

	/* As the initiator. The first lane's lock guards @handshakes, and writes to @context. */
	atomic_t era;			/* counts the times that we gave up frames in flight */
	atomic_t senders;		/* lanes that are not idle */
	u64 epoch;
	u64 context;			/* zero until an import has succeeded */
	u64 base_rtt;			/* the shortest round trip seen; written without a lock */
	struct list_head handshakes;

	spinlock_t lock;		/* guards this group; taken before a lane's */
	bool dead;
	u32 served_era;
	struct ueth_grant granted;
	struct ueth_grant offered;	/* replaces @granted when a frame first uses it */
	struct ueth_lane __rcu *lanes[UETH_LANES];	/* the first always exists */

	union {
		struct ueth_peer *next_dropped;
		struct rcu_head rcu;
	};
	u16 path_limit[];		/* by port; see mtu.c */
};

/* NULL if it has never been used. Bottom halves must be off. */
static inline struct ueth_lane *ueth_peer_lane(struct ueth_peer *peer, unsigned int index)
{
	return rcu_dereference_bh(peer->lanes[index]);
}

struct ueth_peer *ueth_peer_find_or_create(struct ueth_endpoint *endpoint, u32 vpod, u16 id);
struct ueth_lane *ueth_peer_find_or_create_lane(struct ueth_peer *peer, unsigned int index);
void ueth_peer_follow_context(struct ueth_peer *peer);
void ueth_peer_stop(struct ueth_peer *peer, u8 status);
void ueth_peer_free(struct ueth_peer *peer);
bool ueth_peer_info(struct ueth_endpoint *endpoint, u16 id, struct ualink_peer_info *info);

#endif /* _UALINK_ETH_PEER_H */
