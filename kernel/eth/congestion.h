/* SPDX-License-Identifier: GPL-2.0-only */
/* A peer's congestion window and round-trip time. All times are in microseconds. */
#ifndef _UALINK_ETH_CONGESTION_H
#define _UALINK_ETH_CONGESTION_H

#include <linux/minmax.h>
#include <linux/time64.h>

#include "frame.h"

#define UETH_WINDOW_UNIT	256
#define UETH_MAX_RTT		(2 * (u32)USEC_PER_SEC)

struct ueth_congestion {
	u32 window;			/* frames on the wire, times UETH_WINDOW_UNIT */
	u32 rtt;			/* smoothed */
	u32 deviation;
	u32 decreased_at;		/* frames sent before this cause no further decrease */
	u32 over_target_since;
	bool over_target;		/* every RTT since @over_target_since was too high */
};

void ueth_congestion_init(struct ueth_congestion *congestion, u32 rtt, u32 now);
void ueth_congestion_acked(struct ueth_congestion *congestion, unsigned int frames, u32 sent,
			   u32 now);
void ueth_congestion_lost(struct ueth_congestion *congestion, u32 sent, u32 now);
u32 ueth_congestion_reorder_window(const struct ueth_congestion *congestion);
u32 ueth_congestion_timeout(const struct ueth_congestion *congestion);

static inline unsigned int ueth_congestion_frames(const struct ueth_congestion *congestion)
{
	return congestion->window / UETH_WINDOW_UNIT;
}

/* The peer echoes the stamp and could send any value, so clamp the result. */
static inline u32 ueth_rtt_since(u32 now, u32 stamp)
{
	return clamp_t(s32, now - stamp, 1, UETH_MAX_RTT);
}

#endif /* _UALINK_ETH_CONGESTION_H */
