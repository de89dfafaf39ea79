// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rules of NSCC, Ultra Ethernet's congestion control. The target for the delay in queues
 * is the shortest round trip, and each ACK falls into one of four cases:
 *
 *			below the target		at or above it
 *	not marked	gain, more the further below	gain a fixed amount
 *	marked		wait				shrink, once a round trip
 *
 * So it needs switches that mark. Without them only a loss or a very long delay stops the growth.
 *
 * NSCC is told the link's rate, and starts at its largest window. A lane knows no rate, so it
 * assumes the reference network's until it has seen more, and starts as small as any other.
 */

#include <linux/sizes.h>

#include "congestion.h"

/* The constants are for this network, of 100 Gb/s, and scale from there. */
#define REFERENCE_PIPE		150000
#define REFERENCE_RTT		(12 * NSEC_PER_USEC)
#define SEGMENT			SZ_4K

#define PROPORTIONAL_GAIN	(4 * SEGMENT)
#define FAIR_GAIN		(5 * SEGMENT)
#define BYTES_PER_ADJUSTMENT	(8 * SEGMENT)
#define MEAN_MEMORY		80
#define DECREASE_PERCENT	80
#define TARGETS_OF_TROUBLE	4
#define COLLAPSE_FACTOR		8

static void nscc_start(struct ueth_congestion *congestion, u64 now)
{
	congestion->nscc.gained_at = now;
	congestion->nscc.period.began_at = now;
}

/* Rate times delay. */
static u64 nscc_pipe(const struct ueth_nscc *nscc, u64 base_rtt)
{
	return clamp_t(u64, base_rtt * REFERENCE_PIPE / REFERENCE_RTT, max(nscc->pipe, 1U),
		       UALINK_MAX_SEND_WINDOW);
}

/* What the window gains if a whole window of bytes is acknowledged with this delay. */
static u64 nscc_gain(u64 pipe, u64 delay, u64 target)
{
	if (delay >= target)
		return FAIR_GAIN * pipe / REFERENCE_PIPE;
	return min_t(u64, PROPORTIONAL_GAIN * pipe / REFERENCE_PIPE * (target - delay) /
			  REFERENCE_RTT, UALINK_MAX_SEND_WINDOW);
}

static u64 nscc_decrease(struct ueth_nscc *nscc, const struct ueth_congestion_sample *sample,
			 u64 window)
{
	u64 excess = nscc->mean_delay - sample->base_rtt;

	if (nscc->mean_delay <= sample->base_rtt ||
	    sample->now - nscc->decreased_at < sample->base_rtt)
		return window;
	nscc->decreased_at = sample->now;
	return window - min(window * excess / nscc->mean_delay * DECREASE_PERCENT / 100,
			    window / 2);
}

static u64 nscc_apply_gain(struct ueth_nscc *nscc, const struct ueth_congestion_sample *sample,
			   u64 window)
{
	nscc->ungained_bytes += sample->bytes;
	if (nscc->ungained_bytes < BYTES_PER_ADJUSTMENT &&
	    sample->now - nscc->gained_at < sample->base_rtt)
		return window;
	window += nscc->gain / window;
	nscc->gain = 0;
	nscc->ungained_bytes = 0;
	nscc->gained_at = sample->now;
	return window;
}

/* A period is a round trip at the target. After a very bad one, send only what it delivered. */
static u64 nscc_end_period(struct ueth_nscc *nscc, const struct ueth_congestion_sample *sample,
			   u64 window, u64 largest)
{
	u64 elapsed = sample->now - nscc->period.began_at, delivered = nscc->period.bytes;

	if (elapsed < 2 * sample->base_rtt)
		return window;
	nscc->pipe = max_t(u64, nscc->pipe, delivered * sample->base_rtt / elapsed);
	if (nscc->period.troubled && delivered < largest / COLLAPSE_FACTOR) {
		window = min(window, delivered);
		nscc->gain = 0;
	}
	memset(&nscc->period, 0, sizeof(nscc->period));
	nscc->period.began_at = sample->now;
	return window;
}

static u64 nscc_acked(struct ueth_congestion *congestion,
		      const struct ueth_congestion_sample *sample)
{
	struct ueth_nscc *nscc = &congestion->nscc;
	u64 target = sample->base_rtt, delay = sample->rtt - sample->base_rtt;
	u64 pipe = nscc_pipe(nscc, sample->base_rtt), largest = pipe * 3 / 2;
	u64 window = congestion->window;

	nscc->mean_delay = (nscc->mean_delay * (MEAN_MEMORY - 1) + delay) / MEAN_MEMORY;
	nscc->period.bytes += sample->bytes;
	nscc->period.troubled |= congestion->lost_bytes || delay > TARGETS_OF_TROUBLE * target;

	if (!sample->marked)
		nscc->gain += nscc_gain(pipe, delay, target) * sample->bytes;
	else if (delay >= target)
		window = nscc_decrease(nscc, sample, window);
	window = nscc_apply_gain(nscc, sample, window);
	window = nscc_end_period(nscc, sample, window, largest);
	return max_t(u64, min(window, largest), SEGMENT);
}

const struct ueth_algorithm ueth_nscc_algorithm = {
	.name = "nscc",
	.start = nscc_start,
	.acked = nscc_acked,
};
