// SPDX-License-Identifier: GPL-2.0-only
/*
 * The health of each path to a peer, and the choice among them. A path is one port
 * and one peer.
 *
 * An ACK returns on the plane of the frame that caused it, so it proves that path in
 * both directions. A path that loses a frame, and has answered none since, is suspect: it
 * carries no requests until a probe is answered. That takes a live path a round trip, and
 * loses no more requests to a dead one. A path that works, but is much lossier or slower
 * than the others, is left out for a hold-off time that doubles when it happens again.
 *
 * Traffic leaves a path within round trips. Calling it failed takes longer, because that is
 * reported, and a CPU that stands still looks the same for a while.
 */

#include "path.h"
#include "sender.h"
#include "trace.h"

/* After so many unanswered probes, nothing waits for the path any more. */
#define PROBES_UNTIL_GIVEN_UP	3
#define TIME_UNTIL_DOWN		NSEC_PER_SEC

#define LOSS_GAIN		64
#define LOSS_MARGIN		(U16_MAX / 25)
#define SLOW_FACTOR		4
#define SLOW_MARGIN_FACTOR	16
#define ROUNDS_UNTIL_SLOW	3

#define FIRST_HOLDOFF		(250 * NSEC_PER_MSEC)
#define MAX_HOLDOFF_DOUBLINGS	4

static struct ueth_path *path_at(const struct ueth_turn *turn, unsigned int port)
{
	return &turn->lane->sender->paths[port];
}

static bool in_holdoff(u8 state)
{
	return state == UALINK_PATH_LOSSY || state == UALINK_PATH_SLOW;
}

static bool has_failed(u8 state)
{
	return state == UALINK_PATH_DOWN || in_holdoff(state);
}

static bool is_given_up(const struct ueth_path *path)
{
	return path->unanswered > PROBES_UNTIL_GIVEN_UP;
}

static void path_set_state(struct ueth_turn *turn, unsigned int port, u8 state)
{
	struct ueth_path *path = path_at(turn, port);

	if (state == path->state)
		return;
	if (has_failed(state) != has_failed(path->state))
		ueth_turn_count(turn, port, has_failed(state) ? UALINK_CNT_PATH_FAILURES :
								UALINK_CNT_PATH_RECOVERIES);
	trace_ualink_eth_path(&turn->lane->route, port, state);
	path->state = state;
}

static void path_schedule_probe(struct ueth_turn *turn, unsigned int port, u64 when)
{
	struct ueth_sender *sender = turn->lane->sender;

	path_at(turn, port)->probe_at = when;
	sender->probe_at = min(sender->probe_at, when);
}

/* The answer to any frame from the stamp @since on will clear it. */
static void path_mark_suspect(struct ueth_turn *turn, unsigned int port, u64 since)
{
	struct ueth_path *path = path_at(turn, port);

	if (path->state != UALINK_PATH_UP)
		return;
	path_set_state(turn, port, UALINK_PATH_SUSPECT);
	path->recover_after = since;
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
	*path_at(turn, port) = (struct ueth_path) { .state = UALINK_PATH_UP };
}

void ueth_paths_init(struct ueth_turn *turn)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++)
		path_reset(turn, port);
	turn->lane->sender->probe_at = UETH_NEVER;
}

/* A path that was left out does not get its missed share back in a burst. */
static u64 path_load(const struct ueth_turn *turn, unsigned int port)
{
	return max(path_at(turn, port)->load, turn->lane->sender->least_load);
}

void ueth_path_sent(struct ueth_turn *turn, unsigned int port, unsigned int bytes)
{
	path_at(turn, port)->load = path_load(turn, port) +
				    bytes * UALINK_MAX_WEIGHT / turn->config->ports[port].weight;
}

/* What a frame asks of a path. */
struct path_filter {
	unsigned int states;		/* a bit for each that will do */
	unsigned int length;
	bool unproven;			/* the ports must take @length, but the switch may not */
	bool busy;			/* out: one would do, if its device had room */
};

static bool path_matches(struct ueth_turn *turn, unsigned int port, struct path_filter *filter)
{
	const struct ueth_path *path = path_at(turn, port);
	struct ueth_endpoint *endpoint = turn->endpoint;

	if (!(BIT(path->state) & filter->states) || is_given_up(path) ||
	    !ueth_port_usable(turn, port))
		return false;
	if (filter->length && filter->length > (filter->unproven ? ueth_mtu_ceiling(turn, port) :
								   ueth_mtu_limit(turn, port)))
		return false;

	/* The device knows of lost carrier up to a second before its notifier runs. */
	if (!endpoint->wire->carrier(endpoint, port)) {
		path_mark_suspect(turn, port, turn->now);
		return false;
	}
	/* A lane with nothing in flight would get no ACK to wake it, so it never waits for room. */
	if (turn->lane->sender->flights.bytes && !endpoint->wire->has_room(endpoint, port)) {
		filter->busy = true;
		return false;
	}
	return true;
}

/* Of the paths that match, the one that has carried least for its weight; or -1. */
static int paths_least_loaded(struct ueth_turn *turn, struct path_filter *filter)
{
	struct ueth_sender *sender = turn->lane->sender;
	int port, best = -1;

	sender->nr_paths = 0;
	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		sender->nr_paths += path_at(turn, port)->state == UALINK_PATH_UP &&
				    turn->config->ports[port].used;
		if ((best < 0 || path_load(turn, port) < path_load(turn, best)) &&
		    path_matches(turn, port, filter))
			best = port;
	}
	if (best >= 0)
		sender->least_load = path_load(turn, best);
	return best;
}

static bool paths_await_probe(const struct ueth_turn *turn)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++)
		if (path_at(turn, port)->state == UALINK_PATH_SUSPECT &&
		    !is_given_up(path_at(turn, port)) && ueth_port_usable(turn, port))
			return true;
	return false;
}

/* A request cannot be split again, so if its path fails another must be able to carry it. */
unsigned int ueth_paths_pack_limit(struct ueth_turn *turn, unsigned int port)
{
	unsigned int limit = ueth_mtu_limit(turn, port), other, spare = 0;

	for (other = 0; other < turn->endpoint->nr_ports && spare < limit; other++)
		if (other != port && path_at(turn, other)->state == UALINK_PATH_UP &&
		    ueth_port_usable(turn, other))
			spare = max(spare, ueth_mtu_limit(turn, other));
	return min_not_zero(limit, spare);
}

/*
 * Returns the port for a frame with a body of @length, or -1 if it has to wait. With a
 * @length of zero, the caller fits its frames to the path.
 */
int ueth_paths_pick(struct ueth_turn *turn, unsigned int length)
{
	struct path_filter filter = { .states = BIT(UALINK_PATH_UP), .length = length };
	int port = paths_least_loaded(turn, &filter);

	if (port >= 0 || filter.busy || paths_await_probe(turn))
		return port;

	/* No good path is left, so take any that may work. */
	filter.states |= BIT(UALINK_PATH_LOSSY) | BIT(UALINK_PATH_SLOW);
	port = paths_least_loaded(turn, &filter);
	if (port >= 0 || filter.busy)
		return port;
	filter.unproven = true;
	return paths_least_loaded(turn, &filter);
}

static u64 paths_probe_interval(const struct ueth_turn *turn, unsigned int failures)
{
	return min_t(u64, ueth_sender_timeout(turn, failures), UETH_MAX_BACKOFF);
}

/* Accounts for a probe that is about to be sent, and backs off the next one. */
static void path_note_probe(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);
	u64 wait = paths_probe_interval(turn, path->unanswered);

	/* Count the planned time, which leaves out any that this host stood still. */
	if (path->probed_for < TIME_UNTIL_DOWN) {
		path->probed_for += wait;
	} else if (path->state != UALINK_PATH_DOWN) {
		path_set_state(turn, port, UALINK_PATH_DOWN);
		path->recover_after = 0;
	}
	path->probe_at = turn->now + wait;
	path->unanswered = min(path->unanswered + 1, U8_MAX);
}

/*
 * Fills in the bitmap @due with the ports whose probe the caller must send now.
 * Returns false, with @due unset, if it is too early for any.
 *
 * Until a later frame has been answered, a path's last probe may only be waiting in the queue of
 * a slow host. Repeats would lengthen that queue, until requests time out behind them.
 */
bool ueth_paths_probes_due(struct ueth_turn *turn, unsigned long *due)
{
	struct ueth_sender *sender = turn->lane->sender;
	unsigned int port;

	if (turn->now < sender->probe_at)
		return false;

	bitmap_zero(due, UALINK_MAX_PORTS);
	sender->probe_at = UETH_NEVER;
	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		struct ueth_path *path = path_at(turn, port);

		if (!ueth_port_usable(turn, port))
			path_reset(turn, port);
		if (path->state == UALINK_PATH_UP)
			continue;
		if (turn->now >= path->probe_at && sender->echoed >= path->probed) {
			path_note_probe(turn, port);
			__set_bit(port, due);
		} else if (turn->now >= path->probe_at) {
			path->probe_at = ueth_sender_silent_at(turn);
		}
		path_schedule_probe(turn, port, path->probe_at);
	}
	return true;
}

static void path_probe_early(struct ueth_turn *turn, unsigned int port)
{
	struct ueth_path *path = path_at(turn, port);

	if (path->probe_at > turn->now)
		path->probed_for -= min_t(u64, path->probed_for, path->probe_at - turn->now);
	path_schedule_probe(turn, port, turn->now);
}

/*
 * The peer has gone silent, and requests wait until a probe has found a live path. Each timeout
 * tries the next @probes paths, starting from the one that answered last. Those that were left
 * out take part, since one of them may be the only one that works now.
 */
void ueth_paths_suspect_all(struct ueth_turn *turn, unsigned int probes)
{
	struct ueth_endpoint *endpoint = turn->endpoint;
	struct ueth_sender *sender = turn->lane->sender;
	unsigned int first = sender->retry_port, i;

	if (!sender->silent_since)
		sender->silent_since = sender->stamp + 1;
	for (i = 0; i < endpoint->nr_ports; i++) {
		unsigned int port = (first + i) % endpoint->nr_ports;
		struct ueth_path *path = path_at(turn, port);

		if (!ueth_port_usable(turn, port))
			continue;
		if (path->state == UALINK_PATH_UP)
			path->probed = sender->silent_since;
		path_mark_suspect(turn, port, 0);
		if (probes && endpoint->wire->carrier(endpoint, port)) {
			probes--;
			path->probed = 0;
			path_probe_early(turn, port);
			sender->retry_port = port + 1;
		}
	}
}

/* Handles the first answer after a silence, which echoes @stamp. */
static void paths_end_silence(struct ueth_turn *turn, u64 stamp)
{
	struct ueth_sender *sender = turn->lane->sender;
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++) {
		struct ueth_path *path = path_at(turn, port);

		if (path->state == UALINK_PATH_UP || in_holdoff(path->state))
			continue;
		if (stamp >= sender->silent_since) {
			if (stamp > path->probed)
				path_probe_early(turn, port);
		} else if (path->probed == sender->silent_since && path->answered >= path->lost) {
			/* The peer was only late. So the path is sound, but its RTT is stale. */
			path_set_state(turn, port, UALINK_PATH_UP);
			path->rtt = 0;
		}
	}
	sender->silent_since = 0;
}

/* Whether another path answered far faster while this frame was on its way. */
static bool path_is_slower(struct ueth_turn *turn, unsigned int port, u64 rtt)
{
	u64 margin = SLOW_MARGIN_FACTOR * (READ_ONCE(turn->peer->base_rtt) + turn->lag);
	unsigned int other;

	if (rtt <= margin)
		return false;
	for (other = 0; other < turn->endpoint->nr_ports; other++) {
		const struct ueth_path *path = path_at(turn, other);

		if (other != port && path->state == UALINK_PATH_UP && path->rtt &&
		    turn->now - path->heard_at <= rtt &&
		    rtt > (u64)SLOW_FACTOR * path->rtt + margin)
			return true;
	}
	return false;
}

/* One stall delays many answers, so only one counts in each round trip. */
static void path_note_slow(struct ueth_turn *turn, unsigned int port, u64 stamp)
{
	struct ueth_path *path = path_at(turn, port);

	if (stamp < path->slow_at)
		return;
	path->slow_at = turn->now;
	path->slow = min(path->slow + 1, ROUNDS_UNTIL_SLOW);
	if (path->slow == ROUNDS_UNTIL_SLOW &&
	    (stamp >= path->recover_after || !in_holdoff(path->state)))
		path_start_holdoff(turn, port, UALINK_PATH_SLOW);
}

/* Loss that all paths share is no reason to avoid one. */
static bool path_is_lossier(struct ueth_turn *turn, unsigned int port)
{
	unsigned int other, count = 0, total = 0;

	if (path_at(turn, port)->loss <= LOSS_MARGIN)
		return false;
	for (other = 0; other < turn->endpoint->nr_ports; other++) {
		const struct ueth_path *path = path_at(turn, other);

		if (other != port && !has_failed(path->state) && !is_given_up(path) &&
		    ueth_port_usable(turn, other)) {
			total += path->loss;
			count++;
		}
	}
	return count && path_at(turn, port)->loss > 2 * total / count + LOSS_MARGIN;
}

/*
 * Handles an ACK that echoes @stamp. Returns false if this path is much slower than
 * another, in which case its round-trip time must not affect the lane's.
 */
bool ueth_path_answered(struct ueth_turn *turn, unsigned int port, u64 stamp)
{
	struct ueth_sender *sender = turn->lane->sender;
	struct ueth_path *path = path_at(turn, port);

	if (sender->silent_since)
		paths_end_silence(turn, stamp);
	sender->retry_port = port;

	/* Frames that were only late, or that an outage took, say nothing of the loss rate. */
	if (stamp <= path->lost || is_given_up(path))
		path->loss = 0;
	path->rtt = ueth_rtt_since(turn->now, stamp);
	path->heard_at = turn->now;
	path->answered = max(path->answered, stamp);
	path->unanswered = 0;
	path->probed_for = 0;

	if (path_is_slower(turn, port, path->rtt)) {
		path_note_slow(turn, port, stamp);
		return false;
	}

	path->slow = 0;
	if (path->state != UALINK_PATH_UP && stamp < path->recover_after) {
		if (in_holdoff(path->state))
			path_schedule_probe(turn, port, path->recover_after);
	} else if (path_is_lossier(turn, port)) {
		path_start_holdoff(turn, port, UALINK_PATH_LOSSY);
	} else {
		path_set_state(turn, port, UALINK_PATH_UP);
	}
	return true;
}

void ueth_path_delivered(struct ueth_turn *turn, unsigned int port, unsigned int length)
{
	struct ueth_path *path = path_at(turn, port);

	path->loss -= DIV_ROUND_UP(path->loss, LOSS_GAIN);
	if (!path->loss)
		path->holdoffs = 0;
	ueth_mtu_delivered(turn, port, length);
}

void ueth_path_lost(struct ueth_turn *turn, unsigned int port, u64 stamp, unsigned int length)
{
	struct ueth_path *path = path_at(turn, port);

	/* A full queue drops the rest of a run, whose stamps are adjacent. That is one event. */
	if (stamp != path->lost + 1) {
		path->loss += (U16_MAX - path->loss) / LOSS_GAIN;
		ueth_mtu_lost(turn, port, length);
	}
	path->lost = max(path->lost, stamp);
	if (path->answered <= stamp)
		path_mark_suspect(turn, port, stamp);
}

void ueth_paths_describe(struct ueth_turn *turn, u8 *states)
{
	unsigned int port;

	for (port = 0; port < turn->endpoint->nr_ports; port++)
		states[port] = ueth_port_usable(turn, port) ? path_at(turn, port)->state :
							      UALINK_PATH_UNUSED;
}
