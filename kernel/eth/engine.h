/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the switches' reduction engines, and making frames for them. */
#ifndef _UALINK_ETH_ENGINE_H
#define _UALINK_ETH_ENGINE_H

#include <linux/etherdevice.h>
#include <linux/ualink_engine.h>
#include <linux/wait.h>

#include "endpoint.h"

/* What is known of the engine behind one port. */
struct ueth_engine {
	unsigned long asked_at;		/* in jiffies */
	u32 vpod;			/* the rest counts only in this vPod, */
	u16 plane;			/* and on this plane */
	u16 position;
	u16 slots;			/* zero if it has made no offer */
	u16 chunk;
	u8 unanswered;			/* queries since its last offer */
};

/* The engines of one accelerator, and the calls that are using them. */
struct ueth_engines {
	struct ueth_endpoint *endpoint;
	wait_queue_head_t wait;		/* for offers */
	spinlock_t lock;		/* guards the rest */
	u64 mean_ns;			/* from a contribution to its result */
	struct list_head calls;		/* see reduce.c */
	struct ueth_engine ports[UALINK_MAX_PORTS];
};

static inline bool ueth_is_engine_address(const u8 *address)
{
	return ether_addr_to_u64(address) == UALINK_ENGINE_ADDRESS;
}

void ueth_engines_init(struct ueth_engines *engines, struct ueth_endpoint *endpoint);
int ueth_engines_find(struct ueth_engines *engines, struct ualink_engines *found, u64 timeout_ns);
void ueth_engines_rx_offer(struct ueth_engines *engines, unsigned int port,
			   const struct sk_buff *skb);
int ueth_engines_port(struct ueth_engines *engines, u16 position, unsigned int turn);
void ueth_engines_forget(struct ueth_engines *engines, unsigned int port);
struct sk_buff *ueth_engine_frame(struct ueth_endpoint *endpoint, unsigned int port, u8 type,
				  unsigned int length);

#endif /* _UALINK_ETH_ENGINE_H */
