// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every wait of the sender follows from two measurements, so that the same code suits a
 * round trip of 10 microseconds and a starved virtual machine.
 *
 * One is the round-trip time. The other is the lag: how late the host's timers fire. A host
 * cannot time less than a few lags, and a timer costs about one, so waiting several keeps
 * both false alarms and the timers' share of the CPU small.
 */

#include "rtt.h"

#define LAGS_PER_TIMEOUT	8
/* A host that stood still gives a few huge samples. Only a lasting rise gets past this cap. */
#define MAX_SAMPLE_FACTOR	8
/* The spread jumps to a late answer, and forgets it in about this many samples. */
#define SPREAD_MEMORY		128
#define MAX_DOUBLINGS		20

void ueth_rtt_init(struct ueth_rtt *rtt, u64 base)
{
	rtt->smoothed = base;
	rtt->spread = 2 * base;
}

void ueth_rtt_sample(struct ueth_rtt *rtt, u64 sample, u64 lag)
{
	sample = min(sample, MAX_SAMPLE_FACTOR * (rtt->smoothed + lag));
	rtt->spread -= rtt->spread / SPREAD_MEMORY;
	if (sample > rtt->smoothed)
		rtt->spread = max(rtt->spread, (sample - rtt->smoothed) * 3 / 2);
	rtt->smoothed = DIV_ROUND_UP(7 * rtt->smoothed + sample, 8);
}

/* How long after its transmission an overtaken frame counts as lost, and not as reordered. */
u64 ueth_rtt_reorder_window(const struct ueth_rtt *rtt, u64 lag)
{
	return rtt->smoothed + max3(rtt->spread, rtt->smoothed / 4, 2 * lag);
}

/* How long to wait for an answer, after so many @failures in a row. */
u64 ueth_rtt_timeout(const struct ueth_rtt *rtt, u64 lag, unsigned int failures)
{
	u64 first = rtt->smoothed + max(rtt->spread, rtt->smoothed) + LAGS_PER_TIMEOUT * lag;

	return max(first, min_t(u64, first << min_t(u32, failures, MAX_DOUBLINGS),
				UETH_MAX_BACKOFF));
}
