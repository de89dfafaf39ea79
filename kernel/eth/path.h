/* SPDX-License-Identifier: GPL-2.0-only */
/* The health of the paths to a peer, and the choice among them. */
#ifndef _UALINK_ETH_PATH_H
#define _UALINK_ETH_PATH_H

#include "turn.h"

/* The way to one peer through one port. */
struct ueth_path {
	u32 rtt;			/* the latest sample */
	u32 heard_at;
	u32 probe_at;			/* unless it is up: when to probe next */
	u32 recover_after;		/* only the ACK of a later frame brings it back up */
	s32 share;			/* its credit in the weighted round robin */
	u16 loss;			/* a moving average; U16_MAX is all */
	u8 state;			/* enum ualink_path_state, but never UNUSED */
	u8 unanswered;			/* unanswered probes in a row */
	u8 slow;			/* slow answers in a row */
	u8 holdoffs;			/* hold-offs since @loss was last zero */
};

/* Whether the configuration and the device let the port send a body of @length to the peer. */
static inline bool ueth_port_usable(const struct ueth_turn *turn, unsigned int port,
				    unsigned int length)
{
	const struct ualink_port_config *config = &turn->config->ports[port];

	return config->used && !config->drained &&
	       READ_ONCE(turn->endpoint->port_limit[port]) >= length &&
	       !test_bit(turn->peer->route.destination, config->avoid);
}

void ueth_paths_init(struct ueth_turn *turn);
int ueth_paths_pick(struct ueth_turn *turn, unsigned int length);
bool ueth_paths_probes_due(struct ueth_turn *turn, unsigned long *due);
void ueth_paths_suspect_all(struct ueth_turn *turn);
void ueth_paths_describe(struct ueth_turn *turn, u8 *states);
bool ueth_path_needs_rtt_sample(struct ueth_turn *turn, unsigned int port);
bool ueth_path_answered(struct ueth_turn *turn, unsigned int port, u32 stamp);
void ueth_path_delivered(struct ueth_turn *turn, unsigned int port);
void ueth_path_lost(struct ueth_turn *turn, unsigned int port);

#endif /* _UALINK_ETH_PATH_H */
