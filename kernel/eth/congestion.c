// SPDX-License-Identifier: GPL-2.0-only
/*
 * Delay-based congestion control. The window grows by one frame each round trip while
 * the round-trip time (RTT) is under a target. Excess delay or a loss decreases it, at
 * most once a round trip.
 *
 * The fabric is one hop, so the target is an absolute time. A target relative to the
 * lowest RTT seen would favour senders that start late, whose lowest RTT already
 * includes the queue. The target is higher for a smaller window, so that senders that
 * share a queue, and therefore an RTT, converge on the same window.
 */

#include "congestion.h"

#define MIN_WINDOW	UETH_WINDOW_UNIT
#define MAX_WINDOW	(UETH_SPAN * UETH_WINDOW_UNIT)

#define TARGET_BASE	4000
#define TARGET_SCALED	32000		/* divided by the window */

#define MIN_REORDER_MARGIN	1000
#define MIN_TIMEOUT	4000

void ueth_congestion_init(struct ueth_congestion *congestion, u32 rtt, u32 now)
{
	congestion->window = UETH_MIN_CREDIT * UETH_WINDOW_UNIT;
	congestion->rtt = rtt;
	congestion->deviation = rtt / 2;
	congestion->decreased_at = now;
}

static void congestion_decrease(struct ueth_congestion *congestion, u32 amount, u32 sent, u32 now)
{
	if (ueth_time_before(sent, congestion->decreased_at))
		return;
	congestion->window = max_t(u32, congestion->window - amount, MIN_WINDOW);
	congestion->decreased_at = now;
}

/* Handles the ACK of the frame stamped @sent, which ends the flight of @frames requests. */
void ueth_congestion_acked(struct ueth_congestion *congestion, unsigned int frames, u32 sent,
			   u32 now)
{
	u32 window = congestion->window, rtt = ueth_rtt_since(now, sent);
	u32 target = TARGET_BASE + TARGET_SCALED * UETH_WINDOW_UNIT / window;

	congestion->deviation = (3 * congestion->deviation + abs((s32)(rtt - congestion->rtt))) / 4;
	congestion->rtt = (7 * congestion->rtt + rtt) / 8;

	/* Times wrap, so keep decreased_at recent enough to compare with new stamps. */
	if (now - congestion->decreased_at > 2 * UETH_MAX_RTT)
		congestion->decreased_at = now - UETH_MAX_RTT;

	if (rtt <= target) {
		window += frames * UETH_WINDOW_UNIT * UETH_WINDOW_UNIT / window;
		congestion->window = min_t(u32, window, MAX_WINDOW);
		congestion->over_target = false;
	} else if (!congestion->over_target) {
		/* One slow round trip may be a busy CPU. Only a second one shows a queue. */
		congestion->over_target = true;
		congestion->over_target_since = now;
	} else if (!ueth_time_before(sent, congestion->over_target_since)) {
		u32 excess = (u64)window * (rtt - target) / rtt;

		congestion->over_target_since = sent;
		congestion_decrease(congestion, min(excess, window / 2), sent, now);
	}
}

void ueth_congestion_lost(struct ueth_congestion *congestion, u32 sent, u32 now)
{
	congestion_decrease(congestion, congestion->window * 3 / 10, sent, now);
}

/* How long after its transmission an overtaken frame counts as lost, and not as reordered. */
u32 ueth_congestion_reorder_window(const struct ueth_congestion *congestion)
{
	return congestion->rtt + max_t(u32, 4 * congestion->deviation, MIN_REORDER_MARGIN);
}

/* How long the peer may be silent before all its paths become suspect. */
u32 ueth_congestion_timeout(const struct ueth_congestion *congestion)
{
	return max_t(u32, ueth_congestion_reorder_window(congestion), MIN_TIMEOUT);
}
