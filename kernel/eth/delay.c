// SPDX-License-Identifier: GPL-2.0-only
/*
 * Delay-based congestion control, in the manner of FAST TCP. Once a round trip, the window
 * moves halfway to
 *
 *	rate * base delay + allowance,    where rate = window / round-trip time.
 *
 * So each lane settles with its allowance waiting in queues, and lanes that share a
 * bottleneck get equal rates. The allowance follows the credit, which falls as more lanes
 * share the sender or the target, so that together they queue about 256 KiB. No
 * constant here is a time.
 *
 * A lane that starts late would take that queue for part of the base delay, and add its own
 * on top. So when the credit falls, all lanes let the queue drain for a moment.
 *
 * A round with a loss or an ECN mark halves the allowance's main part, to fit a small buffer.
 *
 * A full buffer drops the frames of growing lanes and spares the steady ones, so losses alone
 * leave shares uneven. Lanes therefore meet at one low allowance: all go down to it when the
 * credit falls, and one that losses took below it returns within a few rounds. From there
 * they grow slowly, and in step.
 */

#include "congestion.h"

#define DRAIN_ROUNDS		2
#define ALLOWANCE_PER_CREDIT	64
/* Restraint is the part of the allowance that is given up, in 256ths. */
#define FULL_RESTRAINT		256
#define COMMON_RESTRAINT	208

static void delay_begin_round(struct ueth_delay *state, u64 now)
{
	memset(&state->round, 0, sizeof(state->round));
	state->round.began_at = now;
}

static void delay_start(struct ueth_congestion *congestion, u64 now)
{
	congestion->delay.credit = UETH_SPAN;
	delay_begin_round(&congestion->delay, now);
}

static void delay_update_restraint(struct ueth_delay *state)
{
	if (state->round.lost || state->round.marks) {
		state->restraint = (state->restraint + FULL_RESTRAINT) / 2;
		state->marked = state->round.marks;
	} else if (state->restraint) {
		/* Marks reach all lanes alike. A quick return would only make the queue swing. */
		if (state->restraint > COMMON_RESTRAINT && !state->marked)
			state->restraint -= (state->restraint - COMMON_RESTRAINT) / 4;
		state->restraint--;
	}
}

/* What the lane may keep in queues, if @pipe bytes fill an empty path. */
static u64 delay_allowance(const struct ueth_delay *state, u64 pipe,
			   const struct ueth_congestion_sample *sample)
{
	/* Room for jitter, for quick growth, and for runs that leave several ports at once. */
	u64 slack = pipe / 4 + min_t(u64, sample->burst, 2 * pipe);
	u32 share = sample->credit * ALLOWANCE_PER_CREDIT;

	/* A lane that is alone takes the share of two, so that its window holds two whole runs. */
	if (sample->credit == UETH_SPAN)
		share *= 2;
	return share * (FULL_RESTRAINT - state->restraint) / FULL_RESTRAINT +
	       slack * sample->credit / UETH_SPAN;
}

/* Returns the window for the next round. */
static u64 delay_end_round(struct ueth_delay *state, const struct ueth_congestion_sample *sample,
			   u64 window)
{
	u32 marks = state->round.marks, frames = max(state->round.frames, marks);
	u64 rtt = state->round.total_rtt / state->round.samples;
	u64 pipe = window * sample->base_rtt / rtt;
	u64 goal;

	delay_update_restraint(state);
	if (sample->credit < state->credit) {
		state->draining = DRAIN_ROUNDS;
		state->restraint = max_t(u32, state->restraint, COMMON_RESTRAINT);
	}
	state->credit = sample->credit;

	goal = pipe + delay_allowance(state, pipe, sample);
	goal = min(goal, state->round.limited ? 3 * window : window);
	if (marks)
		goal = min(goal, window - window * marks / frames);
	window = (window + goal) / 2;

	if (state->draining) {
		state->draining--;
		window = min(window, max(pipe * 3 / 4, window / 4));
	}

	delay_begin_round(state, sample->now);
	return window;
}

static u64 delay_acked(struct ueth_congestion *congestion,
		       const struct ueth_congestion_sample *sample)
{
	struct ueth_delay *state = &congestion->delay;

	state->round.total_rtt += sample->rtt;
	state->round.samples++;
	state->round.frames += sample->frames;
	state->round.marks += sample->marked;
	state->round.limited |= sample->limited;
	state->round.lost |= congestion->lost_bytes > 0;
	if (sample->now - sample->rtt < state->round.began_at)
		return congestion->window;
	return delay_end_round(state, sample, congestion->window);
}

const struct ueth_algorithm ueth_delay_algorithm = {
	.name = "delay",
	.start = delay_start,
	.acked = delay_acked,
};
