// SPDX-License-Identifier: GPL-2.0-only
/*
 * The health of each path to a peer, and the choice among them. A path is one port
 * and one peer; times are in microseconds.
 *
 * An ACK returns on the plane of the frame that caused it, so it proves that path in
 * both directions. One lost frame makes a path suspect, and it carries no requests
 * until a probe is answered. That idles a live path for one round trip, and loses no
 * more requests to a dead one. A path that works, but is much lossier or slower than
 * the others, is left out for a hold-off time that doubles when it happens again.
 */

#include "path.h"
#include "sender.h"
#include "trace.h"

#define PROBES_UNTIL_DOWN	3
#define MAX_PROBE_INTERVAL	250000
#define SAMPLE_INTERVAL		50000

#define LOSS_GAIN		64
#define LOSS_MARGIN		(U16_MAX / 25)
#define SLOW_FACTOR		4
#define SLOW_MARGIN		2000
#define ANSWERS_UNTIL_SLOW	3

#define FIRST_HOLDOFF		250000
#define MAX_HOLDOFF_DOUBLINGS	4

static struct ueth_path *path_at(const struct ueth_turn *turn, unsigned int port)
{
	return &turn->peer->sender->paths[port];
}

static bool can_probe(const struct ueth_turn *turn, unsigned int port)
{
	return ueth_port_usable(turn, port, sizeof(struct ueth_request));
}

static bool in_holdoff(u8 state)
{
	return state == UALINK_PATH_LOSSY || state == UALINK_PATH_SLOW;
}

static bool has_failed(u8 state)
{
	return state == UALINK_PATH_DOWN || in_holdoff(state);
}

static void path_set_state(struct ueth_turn *turn, unsigned int port, u8 state)
{
	struct ueth_path *path = path_at(turn, port);

	if (state == path->state)
		return;
	if (has_failed(state) != has_failed(path->state))
		ueth_turn_count(turn, port, has_failed(state) ? UALINK_CNT_PATH_FAILURES :
								UALINK_CNT_PATH_RECOVERIES);
	trace_ualink_eth_path(turn->peer, port, state);
	path->state = state;
}

static void path_schedule_probe(struct ueth_turn *turn, unsigned int port, u32 when)
{
	struct ueth_sender *sender = turn->peer->sender;

	path_at(turn, port)->probe_at = when;
	if (ueth_time_before(when, sender->probe_at))
		sender->probe_at = when;
}

static void path_mark_suspect(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);

	if (path->state != UALINK_PATH_UP)
		return;
	path_set_state(turn, port, UALINK_PATH_SUSPECT);
	path->recover_after = turn->now;
	path_schedule_probe(turn, port, turn->now);
}

static void path_start_holdoff(struct ueth_turn *turn, unsigned int port, u8 state)
{
	struct ueth_path *path = path_at(turn, port);

	path_set_state(turn, port, state);
	path->recover_after = turn->now + (FIRST_HOLDOFF << path->holdoffs);
	path->holdoffs = min(path->holdoffs + 1, MAX_HOLDOFF_DOUBLINGS);
	path->loss = LOSS_MARGIN / 2;
	path_schedule_probe(turn, port, path->recover_after);
}

static void path_reset(struct ueth_turn *turn, unsigned int port)
{
	*path_at(turn, port) = (struct ueth_path) {
		.state = UALINK_PATH_UP,
		.heard_at = turn->now,
	};
}

void ueth_paths_init(struct ueth_turn *turn)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++)
		path_reset(turn, port);
	turn->peer->sender->probe_at = turn->now + MAX_PROBE_INTERVAL;
}

/* Smooth weighted round robin over the paths whose state is in the mask. */
static int paths_round_robin(struct ueth_turn *turn, unsigned int length, unsigned int states)
{
	struct ueth_path *paths = path_at(turn, 0);
	int port, best = -1, total = 0;

	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		if (!(BIT(paths[port].state) & states) || !ueth_port_usable(turn, port, length))
			continue;
		paths[port].share += turn->config->ports[port].weight;
		total += turn->config->ports[port].weight;
		if (best < 0 || paths[port].share > paths[best].share)
			best = port;
	}
	if (best >= 0)
		paths[best].share -= total;
	return best;
}

/* Returns the port for a frame with a body of @length, or -1 if it has to wait. */
int ueth_paths_pick(struct ueth_turn *turn, unsigned int length)
{
	int port;

	/* The device knows of lost carrier up to a second before its notifier runs. */
	while ((port = paths_round_robin(turn, length, BIT(UALINK_PATH_UP))) >= 0) {
		if (turn->endpoint->wire->carrier(turn->endpoint, port))
			return port;
		path_mark_suspect(turn, port);
	}

	/* No path is up. Wait for a suspect one, or else fall back on those in hold-off. */
	for (port = 0; port < turn->endpoint->nr_ports; port++)
		if (path_at(turn, port)->state == UALINK_PATH_SUSPECT && can_probe(turn, port))
			return -1;
	return paths_round_robin(turn, length, BIT(UALINK_PATH_LOSSY) | BIT(UALINK_PATH_SLOW));
}

/* Accounts for a probe that is about to be sent, and backs off the next one. */
static void path_note_probe(struct ueth_turn *turn, unsigned int port)
{
	u32 timeout = ueth_congestion_timeout(&turn->peer->sender->congestion);
	struct ueth_path *path = path_at(turn, port);

	if (path->unanswered >= PROBES_UNTIL_DOWN && path->state != UALINK_PATH_DOWN) {
		path_set_state(turn, port, UALINK_PATH_DOWN);
		path->recover_after = turn->now;
	}
	/* Times wrap, so keep recover_after recent enough to compare with new stamps. */
	if (turn->now - path->recover_after > 2 * UETH_MAX_RTT &&
	    ueth_time_before(path->recover_after, turn->now))
		path->recover_after = turn->now - UETH_MAX_RTT;

	path->probe_at = turn->now + min_t(u32, timeout << path->unanswered, MAX_PROBE_INTERVAL);
	path->unanswered = min(path->unanswered + 1, 2 * PROBES_UNTIL_DOWN);
}

/*
 * Fills in the bitmap @due with the ports whose probe the caller must send now.
 * Returns false, with @due unset, if it is too early for any.
 */
bool ueth_paths_probes_due(struct ueth_turn *turn, unsigned long *due)
{
	struct ueth_sender *sender = turn->peer->sender;
	unsigned int port;

	if (ueth_time_before(turn->now, sender->probe_at))
		return false;

	bitmap_zero(due, UALINK_MAX_PORTS);
	sender->probe_at = turn->now + MAX_PROBE_INTERVAL;
	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		struct ueth_path *path = path_at(turn, port);

		if (!can_probe(turn, port))
			path_reset(turn, port);
		if (path->state == UALINK_PATH_UP)
			continue;
		if (!ueth_time_before(turn->now, path->probe_at)) {
			path_note_probe(turn, port);
			__set_bit(port, due);
		}
		path_schedule_probe(turn, port, path->probe_at);
	}
	return true;
}

/* The peer has gone silent. Probing every path at once finds the live ones in a round trip. */
void ueth_paths_suspect_all(struct ueth_turn *turn)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		struct ueth_path *path = path_at(turn, port);

		if (!can_probe(turn, port))
			continue;
		if (in_holdoff(path->state) && !path->unanswered)
			path_schedule_probe(turn, port, turn->now);
		path_mark_suspect(turn, port);
	}
}

/* Most frames ask for no ACK, but each path in use needs a fresh round-trip time. */
bool ueth_path_needs_rtt_sample(struct ueth_turn *turn, unsigned int port)
{
	return turn->now - path_at(turn, port)->heard_at > SAMPLE_INTERVAL;
}

/* Whether another path answered far faster while this frame was on its way. */
static bool path_is_slower(struct ueth_turn *turn, unsigned int port, u32 rtt)
{
	unsigned int other;

	if (rtt <= SLOW_MARGIN)
		return false;
	for (other = 0; other < turn->endpoint->nr_ports; other++) {
		const struct ueth_path *path = path_at(turn, other);

		if (other != port && path->state == UALINK_PATH_UP && path->rtt &&
		    turn->now - path->heard_at <= rtt &&
		    rtt > SLOW_FACTOR * path->rtt + SLOW_MARGIN)
			return true;
	}
	return false;
}

/* Loss that all paths share is no reason to avoid one. */
static bool path_is_lossier(struct ueth_turn *turn, unsigned int port)
{
	unsigned int other, count = 0, total = 0;

	for (other = 0; other < turn->endpoint->nr_ports; other++) {
		const struct ueth_path *path = path_at(turn, other);

		if (other != port && !has_failed(path->state) && can_probe(turn, other)) {
			total += path->loss;
			count++;
		}
	}
	return count && path_at(turn, port)->loss > 2 * total / count + LOSS_MARGIN;
}

static void path_recover(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);

	if (path->state == UALINK_PATH_DOWN)
		path->loss = 0;
	if (path->state == UALINK_PATH_SUSPECT && path_is_lossier(turn, port))
		path_start_holdoff(turn, port, UALINK_PATH_LOSSY);
	else
		path_set_state(turn, port, UALINK_PATH_UP);
}

/*
 * Handles an ACK that echoes @stamp. Returns false if this path is much slower than
 * another, in which case its round-trip time must not affect the peer's congestion window.
 */
bool ueth_path_answered(struct ueth_turn *turn, unsigned int port, u32 stamp)
{
	struct ueth_path *path = path_at(turn, port);
	bool may_recover = !ueth_time_before(stamp, path->recover_after);

	path->rtt = ueth_rtt_since(turn->now, stamp);
	path->heard_at = turn->now;
	path->unanswered = 0;

	if (path_is_slower(turn, port, path->rtt)) {
		path->slow = min(path->slow + 1, ANSWERS_UNTIL_SLOW);
		if (path->slow == ANSWERS_UNTIL_SLOW && (may_recover || !in_holdoff(path->state)))
			path_start_holdoff(turn, port, UALINK_PATH_SLOW);
		return false;
	}

	path->slow = 0;
	if (path->state == UALINK_PATH_UP)
		return true;
	if (may_recover)
		path_recover(turn, port);
	else if (in_holdoff(path->state))
		path_schedule_probe(turn, port, path->recover_after);
	return true;
}

void ueth_path_delivered(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);

	path->loss -= DIV_ROUND_UP(path->loss, LOSS_GAIN);
	if (!path->loss)
		path->holdoffs = 0;
}

void ueth_path_lost(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);

	path->loss += (U16_MAX - path->loss) / LOSS_GAIN;
	path_mark_suspect(turn, port);
}

void ueth_paths_describe(struct ueth_turn *turn, u8 *states)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++)
		states[port] = can_probe(turn, port) ? path_at(turn, port)->state :
						       UALINK_PATH_UNUSED;
}
