/* SPDX-License-Identifier: GPL-2.0-only */
/* The health of the paths to a peer, and the choice among them. */
#ifndef _UALINK_ETH_PATH_H
#define _UALINK_ETH_PATH_H

#include "mtu.h"

/* The way to one peer through one port, as one lane sees it. */
struct ueth_path {
	u64 load;			/* bytes sent, divided by the port's weight */
	u64 heard_at;
	u64 answered;			/* the latest stamp that was echoed here */
	u64 lost;			/* the latest stamp that was lost here */
	u64 slow_at;			/* when the last slow answer was counted */
	u64 probed;			/* the next probe waits until this stamp is passed */
	u64 probe_at;			/* unless it is up: when to probe next */
	u64 recover_after;		/* only the ACK of a later frame brings it back up */
	u32 rtt;			/* the latest sample */
	u32 probed_for;			/* the time given to the unanswered probes */
	u16 loss;			/* a moving average; U16_MAX is all */
	u8 state;			/* enum ualink_path_state, but never UNUSED */
	u8 unanswered;			/* unanswered probes in a row */
	u8 slow;			/* slow round trips in a row */
	u8 holdoffs;			/* hold-offs since @loss was last zero */
	struct ueth_mtu mtu;
};

/* Whether the configuration and the device let the port send to the peer. */
static inline bool ueth_port_usable(const struct ueth_turn *turn, unsigned int port)
{
	const struct ualink_port_config *config = &turn->config->ports[port];

	return config->used && !config->drained && READ_ONCE(turn->endpoint->port_limit[port]) &&
	       !test_bit(turn->lane->route.destination, config->avoid);
}

/* How many paths each retry to a silent peer takes. Eight retries take all. */
static inline unsigned int ueth_paths_per_retry(const struct ueth_turn *turn)
{
	return max(DIV_ROUND_UP(turn->endpoint->nr_ports, 8), 4U);
}

void ueth_paths_init(struct ueth_turn *turn);
int ueth_paths_pick(struct ueth_turn *turn, unsigned int length);
unsigned int ueth_paths_pack_limit(struct ueth_turn *turn, unsigned int port);
bool ueth_paths_probes_due(struct ueth_turn *turn, unsigned long *due);
void ueth_paths_suspect_all(struct ueth_turn *turn, unsigned int probes);
void ueth_paths_describe(struct ueth_turn *turn, u8 *states);
void ueth_path_sent(struct ueth_turn *turn, unsigned int port, unsigned int bytes);
bool ueth_path_answered(struct ueth_turn *turn, unsigned int port, u64 stamp);
void ueth_path_delivered(struct ueth_turn *turn, unsigned int port, unsigned int length);
void ueth_path_lost(struct ueth_turn *turn, unsigned int port, u64 stamp, unsigned int length);

#endif /* _UALINK_ETH_PATH_H */
