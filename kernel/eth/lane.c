// SPDX-License-Identifier: GPL-2.0-only
/* Creating, stopping and freeing a lane, its timer, and sending in several turns. */

#include <linux/slab.h>

#include "lane.h"
#include "receiver.h"
#include "sender.h"

/* Bounds the time for which one event keeps bottom halves off. ACKs then send the rest. */
#define MAX_TURNS	64
/* A later timer tells of a stall, and not of the timers' precision. */
#define MAX_TIMER_LAG	NSEC_PER_MSEC

/*
 * Ends a turn that may have called ueth_sender_push(). That sends one run of frames at most,
 * so that the device gets them while they are in the cache. Further runs take further turns.
 */
void ueth_lane_end_turn(struct ueth_turn *turn)
	__releases(&turn->lane->lock)
{
	unsigned int turns = MAX_TURNS;

	ueth_turn_end(turn);
	while (turn->send_more && --turns) {
		ueth_turn_begin(turn, turn->lane);
		if (turn->lane->sender)
			ueth_sender_push(turn);
		ueth_turn_end(turn);
	}
}

static void lane_measure_lag(struct ueth_turn *turn)
{
	u64 lag;

	if (turn->now < turn->lane->deadline)
		return;
	lag = min_t(u64, turn->now - turn->lane->deadline, MAX_TIMER_LAG);
	turn->lag = (3 * turn->lag + lag) / 4;
	WRITE_ONCE(turn->endpoint->timer_lag, turn->lag);
}

/**
 * ueth_lane_expire() - handle a lane's timer: detect losses, time out, or free idle state
 * @lane: the lane
 *
 * Context: Process or softirq context.
 */
void ueth_lane_expire(struct ueth_lane *lane)
{
	struct ueth_turn turn;

	rcu_read_lock_bh();
	ueth_turn_begin(&turn, lane);
	lane_measure_lag(&turn);
	lane->deadline = UETH_NEVER;
	if (lane->sender)
		ueth_sender_expire(&turn);
	if (lane->receiver)
		ueth_receiver_expire(&turn);
	ueth_lane_end_turn(&turn);
	rcu_read_unlock_bh();
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_lane_expire);

static enum hrtimer_restart lane_timer(struct hrtimer *timer)
{
	ueth_lane_expire(container_of(timer, struct ueth_lane, timer));
	return HRTIMER_NORESTART;
}

struct ueth_lane *ueth_lane_alloc(struct ueth_peer *peer, unsigned int index)
{
	struct ueth_lane *lane = kzalloc(sizeof(*lane), GFP_ATOMIC | __GFP_NOWARN);

	if (!lane)
		return NULL;
	lane->peer = peer;
	lane->route = peer->route;
	lane->route.lane = index;
	lane->deadline = UETH_NEVER;
	spin_lock_init(&lane->lock);
	hrtimer_setup(&lane->timer, lane_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	return lane;
}

void ueth_lane_stop(struct ueth_lane *lane, u8 status)
{
	struct ueth_turn turn;

	ueth_turn_begin(&turn, lane);
	lane->dead = true;
	ueth_sender_abandon(&turn, status);
	ueth_sender_free(lane);
	ueth_receiver_free(lane);
	ueth_turn_end(&turn);
}

/* The lane must be stopped, or NULL. Sleeps. */
void ueth_lane_free(struct ueth_lane *lane)
{
	if (!lane)
		return;
	hrtimer_cancel(&lane->timer);
	kfree_rcu(lane, rcu);
}
