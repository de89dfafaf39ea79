// SPDX-License-Identifier: GPL-2.0-only
/*
 * Delay-based congestion control, in the manner of FAST TCP. Once a round trip, the window
 * moves halfway to
 *
 *	rate * base delay + allowance,    where rate = window / round-trip time.
 *
 * So each lane settles with its allowance waiting in queues, and lanes that share a
 * bottleneck get equal rates. The allowance follows the credit, which falls as more lanes
 * share the sender or the target, so that together they queue about half a mebibyte. No
 * constant here is a time.
 *
 * A lane that starts late would take that queue for part of the base delay, and add its own
 * on top. So when the credit falls, all lanes let the queue drain for a moment.
 *
 * A loss takes only its own bytes off the window, since it may be a bit error. But a round
 * with a loss or an ECN mark also halves the allowance's main part, to fit a small buffer.
 *
 * A full buffer drops the frames of growing lanes and spares the steady ones, so losses alone
 * leave shares uneven. Lanes therefore meet at one low allowance: all go down to it when the
 * credit falls, and one that losses took below it returns within a few rounds. From there
 * they grow slowly, and in step.
 */

#include <linux/sizes.h>

#include "congestion.h"

#define INITIAL_WINDOW		SZ_16K
#define DRAIN_ROUNDS		2
#define ALLOWANCE_PER_CREDIT	128
/* Restraint is the part of the allowance that is given up, in 256ths. */
#define FULL_RESTRAINT		256
#define COMMON_RESTRAINT	208

static void congestion_begin_round(struct ueth_congestion *congestion, u64 now)
{
	memset(&congestion->round, 0, sizeof(congestion->round));
	congestion->round.began_at = now;
}

void ueth_congestion_init(struct ueth_congestion *congestion, u64 now)
{
	congestion->window = INITIAL_WINDOW;
	congestion->credit = UETH_SPAN;
	congestion_begin_round(congestion, now);
}

static void congestion_update_restraint(struct ueth_congestion *congestion)
{
	if (congestion->round.lost || congestion->round.marks) {
		congestion->restraint = (congestion->restraint + FULL_RESTRAINT) / 2;
		congestion->marked = congestion->round.marks;
	} else if (congestion->restraint) {
		/* Marks reach all lanes alike. A quick return would only make the queue swing. */
		if (congestion->restraint > COMMON_RESTRAINT && !congestion->marked)
			congestion->restraint -= (congestion->restraint - COMMON_RESTRAINT) / 4;
		congestion->restraint--;
	}
}

/* What the lane may keep in queues, if @pipe bytes fill an empty path. */
static u64 congestion_allowance(const struct ueth_congestion *congestion, u64 pipe,
				const struct ueth_congestion_sample *sample)
{
	/* Room for jitter, for quick growth, and for runs that leave several ports at once. */
	u64 slack = pipe / 4 + min_t(u64, sample->burst, 2 * pipe);
	u32 share = sample->credit * ALLOWANCE_PER_CREDIT;

	return share * (FULL_RESTRAINT - congestion->restraint) / FULL_RESTRAINT +
	       slack * sample->credit / UETH_SPAN;
}

static void congestion_end_round(struct ueth_congestion *congestion,
				 const struct ueth_congestion_sample *sample)
{
	u32 marks = congestion->round.marks, frames = max(congestion->round.frames, marks);
	u64 rtt = congestion->round.total_rtt / congestion->round.samples;
	u64 window = congestion->window, pipe = window * sample->base_rtt / rtt;
	u64 goal;

	congestion_update_restraint(congestion);
	if (sample->credit < congestion->credit) {
		congestion->draining = DRAIN_ROUNDS;
		congestion->restraint = max_t(u32, congestion->restraint, COMMON_RESTRAINT);
	}
	congestion->credit = sample->credit;

	goal = pipe + congestion_allowance(congestion, pipe, sample);
	goal = min(goal, congestion->round.limited ? 3 * window : window);
	if (marks)
		goal = min(goal, window - window * marks / frames);
	window = (window + goal) / 2;

	if (congestion->draining) {
		congestion->draining--;
		window = min(window, max(pipe * 3 / 4, window / 4));
	}

	congestion->window = clamp_t(u64, window, UETH_MIN_WINDOW, UETH_MAX_WINDOW);
	congestion_begin_round(congestion, sample->now);
}

void ueth_congestion_acked(struct ueth_congestion *congestion,
			   const struct ueth_congestion_sample *sample)
{
	congestion->round.total_rtt += sample->rtt;
	congestion->round.samples++;
	congestion->round.frames += sample->frames;
	congestion->round.marks += sample->marked;
	congestion->round.limited |= sample->limited;
	if (sample->now - sample->rtt >= congestion->round.began_at)
		congestion_end_round(congestion, sample);
}

void ueth_congestion_lost(struct ueth_congestion *congestion, u32 bytes)
{
	congestion->window -= min(bytes, congestion->window / 2);
	congestion->round.lost = true;
}
