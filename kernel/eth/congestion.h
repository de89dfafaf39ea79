/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Congestion control: how many bytes a lane may have in flight. The sender reads only
 * @window, and reports through the three functions at the end.
 * Documentation/reference/congestion.md compares the algorithms.
 */
#ifndef _UALINK_ETH_CONGESTION_H
#define _UALINK_ETH_CONGESTION_H

#include <linux/ualink_congestion.h>

#include "frame.h"

static_assert(UALINK_MAX_SEND_WINDOW / UETH_MAX_BODY == UETH_SPAN);

/* What one ACK tells. */
struct ueth_congestion_sample {
	u64 now;
	u64 rtt;
	u64 base_rtt;			/* with empty queues */
	u32 frames;			/* that it ended the flight of */
	u32 bytes;			/* of those frames */
	u32 credit;			/* falls as more lanes share the sender or the target */
	u32 burst;			/* bytes in one run on each path but the first */
	u16 signal;			/* of the deeper queue of the two ways */
	bool limited;			/* the window was at least half used */
	bool marked;			/* by ECN, on either way */
};

struct ueth_delay {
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

struct ueth_nscc {
	u64 mean_delay;
	u64 gain;			/* times the window; not yet applied */
	u64 gained_at;
	u64 decreased_at;
	u32 ungained_bytes;		/* acknowledged since @gained_at */
	u32 pipe;			/* the most that one shortest round trip has delivered */
	struct {
		u64 began_at;
		u32 bytes;
		bool troubled;		/* by a loss or a very long delay */
	} period;
};

struct ueth_congestion {
	u32 window;
	u32 lost_bytes;			/* since the last ACK; already taken off the window */
	const struct ueth_algorithm *algorithm;
	u64 program_state[UALINK_WINDOW_STATE_WORDS];
	union {
		struct ueth_delay delay;
		struct ueth_nscc nscc;
	};
};

/**
 * struct ueth_algorithm - one way to set the window
 * @name: what the module parameter "congestion" calls it
 * @start: set up its state, which is zero, for a lane that was idle
 * @acked: return the next window, which the caller clamps
 */
struct ueth_algorithm {
	const char *name;
	void (*start)(struct ueth_congestion *congestion, u64 now);
	u64 (*acked)(struct ueth_congestion *congestion,
		     const struct ueth_congestion_sample *sample);
};

extern const struct ueth_algorithm ueth_delay_algorithm;
extern const struct ueth_algorithm ueth_nscc_algorithm;

int ueth_congestion_choose(const char *name);
const char *ueth_congestion_chosen(void);

void ueth_congestion_init(struct ueth_congestion *congestion, u64 now);
void ueth_congestion_acked(struct ueth_congestion *congestion, const struct ueth_route *route,
			   const struct ueth_congestion_sample *sample);
void ueth_congestion_lost(struct ueth_congestion *congestion, u32 bytes);

#endif /* _UALINK_ETH_CONGESTION_H */
