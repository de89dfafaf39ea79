/* SPDX-License-Identifier: GPL-2.0-only */
/* The operations of a lane, by queue. */
#ifndef _UALINK_ETH_FLOW_H
#define _UALINK_ETH_FLOW_H

#include "pack.h"

/* Queues share a flow only if an accelerator has more than UETH_LANES * UETH_FLOWS. */
#define UETH_FLOWS 16

struct ueth_flow {
	struct list_head ops;		/* unfinished, in the order submitted */
	struct ualink_op *unissued;	/* the first that is not yet wholly packed */
};

struct ueth_flows {
	unsigned long ready;		/* a bit for each flow that has more to pack */
	unsigned int next;		/* whose turn it is */
	struct ueth_flow flows[UETH_FLOWS];
};

void ueth_flows_init(struct ueth_flows *flows);
void ueth_flows_add(struct ueth_flows *flows, unsigned int queue, struct list_head *ops);
bool ueth_flows_pack(struct ueth_turn *turn, struct ueth_flows *flows, struct ueth_pack *pack,
		     u64 sequence, unsigned int limit);
void ueth_flows_fail(struct ueth_turn *turn, struct ueth_flows *flows, u8 status);

#endif /* _UALINK_ETH_FLOW_H */
