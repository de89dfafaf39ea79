/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Congestion control: how many bytes a lane may have in flight. The sender reads only
 * @window, and tells the algorithm everything through the three functions here.
 */
#ifndef _UALINK_ETH_CONGESTION_H
#define _UALINK_ETH_CONGESTION_H

#include "frame.h"

/* Any window lets one frame fly, whatever its size. */
#define UETH_MIN_WINDOW	1024
#define UETH_MAX_WINDOW	(UETH_SPAN * UETH_MAX_BODY)

/* What one ACK tells. */
struct ueth_congestion_sample {
	u64 now;
	u64 rtt;
	u64 base_rtt;			/* with empty queues */
	u32 frames;			/* that it ended the flight of */
	u32 credit;			/* falls as more lanes share the sender or the target */
	u32 burst;			/* bytes in one run on each path but the first */
	bool limited;			/* the window was at least half used */
	bool marked;			/* by ECN, on either way */
};

struct ueth_congestion {
	u32 window;

	/* The algorithm's own. */
	u32 restraint;
	bool marked;			/* ECN caused the last halving */
	u16 credit;			/* in the last round */
	u16 draining;			/* rounds */
	struct {
		u64 began_at;
		u64 total_rtt;
		u32 samples;
		u32 frames;
		u32 marks;
		bool limited;
		bool lost;
	} round;
};

void ueth_congestion_init(struct ueth_congestion *congestion, u64 now);
void ueth_congestion_acked(struct ueth_congestion *congestion,
			   const struct ueth_congestion_sample *sample);
void ueth_congestion_lost(struct ueth_congestion *congestion, u32 bytes);

#endif /* _UALINK_ETH_CONGESTION_H */
