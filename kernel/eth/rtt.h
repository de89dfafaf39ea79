/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane's round-trip time, and the waits that follow from it. */
#ifndef _UALINK_ETH_RTT_H
#define _UALINK_ETH_RTT_H

#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

#define UETH_MAX_RTT		(2 * NSEC_PER_SEC)
/* No timeout backs off beyond this, so that traffic resumes soon after an outage. */
#define UETH_MAX_BACKOFF	(250 * NSEC_PER_MSEC)

struct ueth_rtt {
	u64 smoothed;
	u64 spread;			/* how much longer than that a round trip may take */
};

/* @lag is how late the host's timers fire. */
void ueth_rtt_init(struct ueth_rtt *rtt, u64 base);
void ueth_rtt_sample(struct ueth_rtt *rtt, u64 sample, u64 lag);
u64 ueth_rtt_reorder_window(const struct ueth_rtt *rtt, u64 lag);
u64 ueth_rtt_timeout(const struct ueth_rtt *rtt, u64 lag, unsigned int failures);

/* The peer echoes the stamp and could send any value, so clamp the result. */
static inline u64 ueth_rtt_since(u64 now, u64 stamp)
{
	return clamp_t(s64, now - stamp, 1, UETH_MAX_RTT);
}

#endif /* _UALINK_ETH_RTT_H */
