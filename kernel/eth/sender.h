/* SPDX-License-Identifier: GPL-2.0-only */
/* The initiator's side of the reliable transport. */
#ifndef _UALINK_ETH_SENDER_H
#define _UALINK_ETH_SENDER_H

#include <linux/sizes.h>

#include "congestion.h"
#include "flight.h"
#include "flow.h"
#include "path.h"
#include "rtt.h"

/* With its headers, a run of frames fits one IP packet. */
#define UETH_MAX_RUN (SZ_64K - SZ_1K)

/* The state for running operations in one lane; freed when the lane is idle. */
struct ueth_sender {
	unsigned int credit;		/* the target accepts numbers below floor + credit */
	unsigned int silences;		/* timeouts since a flight last ended */
	unsigned int nr_paths;		/* that were up at the last pick */
	unsigned int retry_port;	/* where the probes of the next silence start */
	u64 stamp;			/* the latest sent; no two are equal */
	u64 echoed;			/* the latest that an ACK echoed */
	u64 heard_at;			/* the last ACK, silence timeout or start of work */
	u64 silent_since;		/* the first stamp after an unanswered timeout, or 0 */
	u64 progress_at;		/* the last rise of the floor, or start of work */
	u64 reordering_until;		/* no flight is lost before this */
	u64 probe_at;			/* no path's probe is due before this */
	u64 least_load;			/* of the path that was picked last; see path.c */
	struct ueth_rtt rtt;
	struct ueth_congestion congestion;
	struct ueth_flights flights;
	struct ueth_flows flows;
	struct ueth_path paths[];
};

/* The module parameter timeout_ms. */
extern unsigned int ueth_timeout_ms;

/* The time, or a nanosecond after the last stamp, so that stamps also order transmissions. */
static inline u64 ueth_sender_next_stamp(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;

	sender->stamp = max(turn->now, sender->stamp + 1);
	return sender->stamp;
}

/* How long to wait for an answer, after so many @failures in a row. */
static inline u64 ueth_sender_timeout(const struct ueth_turn *turn, unsigned int failures)
{
	return ueth_rtt_timeout(&turn->lane->sender->rtt, turn->lag, failures);
}

/* When the next timeout is, unless an ACK comes. */
static inline u64 ueth_sender_silent_at(const struct ueth_turn *turn)
{
	return turn->lane->sender->heard_at +
	       ueth_sender_timeout(turn, turn->lane->sender->silences);
}

struct ueth_sender *ueth_sender_alloc(unsigned int nr_ports);
void ueth_sender_free(struct ueth_lane *lane);
u8 ueth_sender_queue(struct ueth_turn *turn, unsigned int queue, struct list_head *ops,
		     struct ueth_sender **spare);
void ueth_sender_push(struct ueth_turn *turn);
void ueth_sender_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb);
void ueth_sender_expire(struct ueth_turn *turn);
void ueth_sender_abandon(struct ueth_turn *turn, u8 status);
void ueth_sender_follow_context(struct ueth_turn *turn);
void ueth_sender_announce_floor(struct ueth_turn *turn, unsigned int port);
unsigned int ueth_sender_memory(const struct ueth_turn *turn);

#endif /* _UALINK_ETH_SENDER_H */
