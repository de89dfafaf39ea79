/* SPDX-License-Identifier: GPL-2.0-only */
/* The replay window of one sender of encrypted frames. */
#ifndef _UALINK_ETH_REPLAY_H
#define _UALINK_ETH_REPLAY_H

#include <linux/bits.h>
#include <linux/types.h>

#define UETH_REPLAY_WORDS	64
/* A frame is accepted if it is fewer than this behind the newest: 28 for each of 144 ports. */
#define UETH_REPLAY_WINDOW	((UETH_REPLAY_WORDS - 1) * BITS_PER_LONG)

/* The counters that one sender has used. All zero is none. */
struct ueth_replay {
	u64 newest;
	unsigned long seen[UETH_REPLAY_WORDS];
};

bool ueth_replay_accept(struct ueth_replay *replay, u64 counter);

#endif /* _UALINK_ETH_REPLAY_H */
