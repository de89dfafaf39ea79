// SPDX-License-Identifier: GPL-2.0-only
/*
 * What all algorithms share: the choice between them, the first window, the answer to a loss,
 * and the limits. After the algorithm, an operator's BPF program has the last word.
 */

#include <linux/sizes.h>
#include <linux/string.h>

#include "congestion.h"
#include "trace.h"

#define INITIAL_WINDOW SZ_16K

static const struct ueth_algorithm *const algorithms[] = {
	&ueth_delay_algorithm,
	&ueth_nscc_algorithm,
};

static const struct ueth_algorithm *chosen __read_mostly = &ueth_delay_algorithm;

/* A lane keeps its algorithm until it is idle. Fails with -EINVAL. */
int ueth_congestion_choose(const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(algorithms); i++) {
		if (sysfs_streq(name, algorithms[i]->name)) {
			WRITE_ONCE(chosen, algorithms[i]);
			return 0;
		}
	}
	return -EINVAL;
}

const char *ueth_congestion_chosen(void)
{
	return READ_ONCE(chosen)->name;
}

/* *@congestion must be zero. */
void ueth_congestion_init(struct ueth_congestion *congestion, u64 now)
{
	congestion->window = INITIAL_WINDOW;
	congestion->algorithm = READ_ONCE(chosen);
	congestion->algorithm->start(congestion, now);
}

static u32 clamp_window(u64 window)
{
	return clamp_t(u64, window, UALINK_MIN_SEND_WINDOW, UALINK_MAX_SEND_WINDOW);
}

/* The program may write to all of its argument, so it gets a copy. */
static u32 congestion_ask_program(struct ueth_congestion *congestion,
				  const struct ueth_route *route,
				  const struct ueth_congestion_sample *sample, u32 proposed)
{
	struct ualink_window_update update = {
		.window = proposed,
		.last_window = congestion->window,
		.now_ns = sample->now,
		.rtt_ns = sample->rtt,
		.base_rtt_ns = sample->base_rtt,
		.acked_bytes = sample->bytes,
		.lost_bytes = congestion->lost_bytes,
		.queue_bytes = ueth_signal_bytes(sample->signal),
		.vpod = route->vpod,
		.source = route->source,
		.destination = route->destination,
		.lane = route->lane,
		.locator = FIELD_GET(UETH_SIGNAL_LOCATOR, sample->signal),
		.marked = sample->marked,
		.limited = sample->limited,
	};

	memcpy(update.state, congestion->program_state, sizeof(update.state));
	trace_ualink_eth_set_window(&update);
	memcpy(congestion->program_state, update.state, sizeof(update.state));
	return clamp_window(update.window);
}

void ueth_congestion_acked(struct ueth_congestion *congestion, const struct ueth_route *route,
			   const struct ueth_congestion_sample *sample)
{
	u32 window = clamp_window(congestion->algorithm->acked(congestion, sample));

	if (trace_ualink_eth_set_window_enabled())
		window = congestion_ask_program(congestion, route, sample, window);
	congestion->window = window;
	congestion->lost_bytes = 0;
}

/* A loss takes only its own bytes off the window, since it may be a bit error. */
void ueth_congestion_lost(struct ueth_congestion *congestion, u32 bytes)
{
	congestion->window = clamp_window(congestion->window - min(bytes, congestion->window / 2));
	congestion->lost_bytes += bytes;
}
