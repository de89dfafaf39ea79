/* SPDX-License-Identifier: GPL-2.0-only */
/* The initiator's side of the reliable transport. */
#ifndef _UALINK_ETH_SENDER_H
#define _UALINK_ETH_SENDER_H

#include "congestion.h"
#include "pack.h"
#include "path.h"

/* A request that has a sequence number and no outcome yet. */
struct ueth_flight {
	struct ueth_pack pack;
	u32 stamp;			/* of its latest transmission */
	u8 port;			/* of its latest transmission */
	u8 after;			/* the distance back to the flight that it must follow */
};

/* The state for running operations on a peer; freed when the peer is idle. */
struct ueth_sender {
	struct list_head ops;		/* unfinished, in the order submitted */
	struct ualink_op *unissued;	/* the first that is not yet wholly packed */

	/* Bit n of each map is the flight with sequence number floor + n. */
	u64 floor;
	u64 open;			/* has no outcome */
	u64 lost;			/* is open, and must be sent again */
	u64 buffered;			/* is open, and waits at the target for an earlier one */
	unsigned int credit;		/* the target accepts numbers below floor + credit */

	u32 stamp;			/* the latest sent; no two are equal */
	u32 echoed;			/* the latest that an ACK echoed */
	u32 heard_at;			/* the last ACK, silence timeout or start of work */
	u32 progress_at;		/* the last rise of the floor, or start of work */
	u32 probe_at;			/* no path's probe is due before this */
	struct ueth_congestion congestion;

	struct ueth_flight flights[UETH_SPAN];
	struct ueth_path paths[];
};

/* The module parameter timeout_ms. */
extern unsigned int ueth_timeout_ms;

struct ueth_sender *ueth_sender_alloc(unsigned int nr_ports);
void ueth_sender_free(struct ueth_peer *peer);
u8 ueth_sender_queue(struct ueth_turn *turn, struct list_head *ops, struct ueth_sender **spare);
void ueth_sender_push(struct ueth_turn *turn);
void ueth_sender_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb);
void ueth_sender_expire(struct ueth_turn *turn);
void ueth_sender_abandon(struct ueth_turn *turn, u8 status);
void ueth_sender_announce_floor(struct ueth_turn *turn, unsigned int port);
void ueth_sender_describe(struct ueth_turn *turn, struct ualink_peer_info *info);

#endif /* _UALINK_ETH_SENDER_H */
