// SPDX-License-Identifier: GPL-2.0-only
/*
 * The initiator's side of one lane: what to send and when, and the timeouts. recovery.c
 * handles what comes back.
 *
 * Frames leave in runs. A run takes one port, so that the device can segment it from one
 * packet, and its last frame asks for an ACK. Every frame carries a stamp, the sender's clock,
 * which that ACK echoes. That gives the round-trip time, and tells which transmission the ACK
 * is for.
 */

#include <linux/slab.h>

#include "backlog.h"
#include "recovery.h"
#include "sender.h"
#include "stats.h"
#include "trace.h"

/* A window has at least this many runs, so that ACKs keep it moving. */
#define RUNS_PER_WINDOW	2
/* A small window shortens frames, but only to here, where headers still take under a tenth. */
#define SMALLEST_CUT	SZ_2K
/* Sending this much in small frames costs less than a probe of the MTU, and its answer. */
#define SHORT_RUN	SZ_2K
/* A lane that misses its turn to probe still tries one path at every so many timeouts. */
#define SILENCES_PER_PROBE	8
/* Time for eight retries, which take every path, and for the request that follows. */
#define LAST_SWEEP	(10 * UETH_MAX_BACKOFF)

unsigned int ueth_timeout_ms __read_mostly = 10000;
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_timeout_ms);

static size_t sender_size(unsigned int nr_ports)
{
	return sizeof(struct ueth_sender) + nr_ports * sizeof(struct ueth_path);
}

struct ueth_sender *ueth_sender_alloc(unsigned int nr_ports)
{
	return kzalloc(sender_size(nr_ports), GFP_KERNEL | __GFP_NOWARN);
}

unsigned int ueth_sender_memory(const struct ueth_turn *turn)
{
	return kmalloc_size_roundup(sender_size(turn->endpoint->nr_ports)) +
	       ueth_flights_memory(&turn->lane->sender->flights);
}

/* The sender, if there is one, has no operations. */
void ueth_sender_free(struct ueth_lane *lane)
{
	struct ueth_peer *peer = lane->peer;
	unsigned int port;

	if (!lane->sender)
		return;
	lane->next_sequence = lane->sender->flights.next;
	ueth_flights_clear(&lane->sender->flights);
	kfree(lane->sender);
	lane->sender = NULL;
	atomic_dec(&peer->endpoint->senders);

	/* Nothing would tell of an MTU that shrinks while no lane has traffic. */
	if (atomic_dec_and_test(&peer->senders))
		for (port = 0; port < peer->endpoint->nr_ports; port++)
			WRITE_ONCE(peer->path_limit[port], 0);
}

static void sender_start(struct ueth_turn *turn, struct ueth_sender *sender)
{
	turn->lane->sender = sender;
	atomic_inc(&turn->endpoint->senders);
	atomic_inc(&turn->peer->senders);
	sender->credit = UETH_MIN_CREDIT;
	sender->flights.floor = turn->lane->next_sequence;
	sender->flights.next = turn->lane->next_sequence;
	ueth_flows_init(&sender->flows);
	ueth_rtt_init(&sender->rtt, READ_ONCE(turn->peer->base_rtt));
	ueth_congestion_init(&sender->congestion, turn->now);
	ueth_paths_init(turn);
}

static bool sender_has_ops(const struct ueth_sender *sender)
{
	return sender->flows.ready || sender->flights.floor != sender->flights.next;
}

/*
 * Fails every operation. The floor rises past their flights, and every later frame of this
 * lane carries it, so the target cancels those that have not run before it runs another.
 * The new era does the same for the frames of other lanes; see admit.c.
 */
void ueth_sender_abandon(struct ueth_turn *turn, u8 status)
{
	struct ueth_sender *sender = turn->lane->sender;

	if (!sender || !sender_has_ops(sender))
		return;

	trace_ualink_eth_abandon(&turn->lane->route, status);
	if (sender->flights.floor != sender->flights.next)
		atomic_inc(&turn->peer->era);
	ueth_flows_fail(turn, &sender->flows, status);
	ueth_flights_clear(&sender->flights);
	sender->progress_at = turn->now;
}

/* Once the target no longer knows a context, the operations that were sent under it fail. */
void ueth_sender_follow_context(struct ueth_turn *turn)
{
	u64 context = READ_ONCE(turn->peer->context);

	if (context && context == turn->lane->context)
		return;
	ueth_sender_abandon(turn, UALINK_STATUS_PEER_RESET);
	turn->lane->context = context;
}

/*
 * Takes all of @ops, of the lane's queue number @queue. If the lane has no sender, also takes
 * *@spare, or fails if that is NULL.
 */
u8 ueth_sender_queue(struct ueth_turn *turn, unsigned int queue, struct list_head *ops,
		     struct ueth_sender **spare)
{
	struct ueth_sender *sender = turn->lane->sender;

	if (!sender) {
		if (!*spare)
			return UALINK_STATUS_NO_MEMORY;
		swap(sender, *spare);
		sender_start(turn, sender);
	}

	ueth_sender_follow_context(turn);
	if (!sender_has_ops(sender)) {
		sender->silences = 0;
		sender->heard_at = turn->now;
		sender->progress_at = turn->now;
	}
	ueth_flows_add(&sender->flows, queue, ops);
	return UALINK_STATUS_OK;
}

static void write_request(struct ueth_turn *turn, struct sk_buff *skb, u64 sequence, u64 stamp,
			  u16 after)
{
	struct ueth_lane *lane = turn->lane;

	*(struct ueth_request *)ueth_body(skb) = (struct ueth_request) {
		.context = cpu_to_be64(lane->context),
		.floor = cpu_to_be64(lane->sender ? lane->sender->flights.floor :
						    lane->next_sequence),
		.sequence = cpu_to_be64(sequence),
		.stamp = cpu_to_be64(stamp),
		.era = cpu_to_be32(atomic_read(&turn->peer->era)),
		.after = cpu_to_be16(after),
	};
}

/* Tells the target our floor, so that it frees the results below it. Works without a sender. */
void ueth_sender_announce_floor(struct ueth_turn *turn, unsigned int port)
{
	struct sk_buff *skb = ueth_turn_frame(turn, port, UETH_PROBE, sizeof(struct ueth_request));

	if (skb)
		write_request(turn, skb, 0, 0, 0);
}

/* Asks for an ACK with a body as long as this probe's. */
static void sender_send_probe(struct ueth_turn *turn, unsigned int port, unsigned int length)
{
	struct sk_buff *skb = ueth_turn_frame(turn, port, UETH_PROBE, length);

	if (!skb)
		return;
	ueth_turn_count(turn, port, UALINK_CNT_TX_PROBES);
	ueth_header(skb)->flags |= UETH_ACK_NOW;
	memset(ueth_body(skb), 0, length);
	write_request(turn, skb, 0, ueth_sender_next_stamp(turn), 0);
}

/* Called only while there are operations, so an idle peer gets no probes. */
static void sender_probe_paths(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;
	DECLARE_BITMAP(due, UALINK_MAX_PORTS);
	unsigned int port;

	if (!ueth_paths_probes_due(turn, due))
		return;
	for_each_set_bit(port, due, UALINK_MAX_PORTS) {
		sender_send_probe(turn, port, sizeof(struct ueth_request));
		sender->paths[port].probed = sender->stamp;
	}
}

static void sender_probe_mtu(struct ueth_turn *turn, unsigned int port)
{
	unsigned int lengths[UETH_MTU_PROBES], count = ueth_mtu_probes_due(turn, port, lengths);

	while (count--)
		sender_send_probe(turn, port, lengths[count]);
}

static struct sk_buff *sender_transmit(struct ueth_turn *turn, u64 sequence, unsigned int port)
{
	struct ueth_flight *flight = ueth_flight_at(&turn->lane->sender->flights, sequence);
	unsigned int length = sizeof(struct ueth_request);
	struct sk_buff *skb;

	flight->port = port;
	flight->stamp = ueth_sender_next_stamp(turn);
	ueth_path_sent(turn, port, ueth_pack_cost(&flight->pack));
	skb = ueth_turn_frame(turn, port, UETH_REQUEST, flight->pack.request_size);
	if (!skb)
		return NULL;

	write_request(turn, skb, sequence, flight->stamp, flight->after);
	length += ueth_pack_write(&flight->pack, sequence, ueth_body(skb) + length);
	ueth_frame_trim(skb, length);
	return skb;
}

static bool sender_window_open(const struct ueth_sender *sender)
{
	return sender->flights.bytes < sender->congestion.window;
}

/* Like sender_send_run(), returns the last frame that it sent, or NULL. */
static struct sk_buff *sender_retransmit(struct ueth_turn *turn, u64 sequence)
{
	struct ueth_sender *sender = turn->lane->sender;
	struct ueth_flights *flights = &sender->flights;
	int port;

	/* The floor's frame holds back all others, so it does not wait for the window. */
	if (sequence != flights->floor &&
	    (!sender_window_open(sender) || sequence - flights->floor >= sender->credit))
		return NULL;
	port = ueth_paths_pick(turn, ueth_pack_size(&ueth_flight_at(flights, sequence)->pack));
	if (port < 0)
		return NULL;

	ueth_flights_relaunch(flights, sequence);
	ueth_turn_count(turn, port, UALINK_CNT_TX_RETRANSMITS);
	return sender_transmit(turn, sequence, port);
}

static bool sender_may_pack(const struct ueth_sender *sender)
{
	return sender->flows.ready && sender->flights.transactions < UETH_TURN_OPS &&
	       sender->flights.next - sender->flights.floor < sender->credit;
}

/* If frames stayed whole in a smaller window, a large incast could never empty its queue. */
static unsigned int sender_window_limit(const struct ueth_sender *sender)
{
	return max_t(u32, ALIGN(sender->congestion.window, UETH_ALIGN), SMALLEST_CUT);
}

/* A run may overfill the window. If the window cut runs short, they would only ever shrink. */
static struct sk_buff *sender_send_run(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;
	unsigned int budget = min_t(u32, sender->congestion.window / RUNS_PER_WINDOW, UETH_MAX_RUN);
	struct ueth_flights *flights = &sender->flights;
	struct sk_buff *skb, *last = NULL;
	unsigned int limit, bytes = 0;
	struct ueth_flight *flight;
	int port;

	if (!sender_window_open(sender) || !sender_may_pack(sender))
		return NULL;
	/* Pick the path first: an operation that was never packed is known not to have run. */
	port = ueth_paths_pick(turn, 0);
	if (port < 0)
		return NULL;

	limit = min(ueth_paths_pack_limit(turn, port), sender_window_limit(sender));
	do {
		flight = ueth_flights_reserve(flights);
		if (!flight ||
		    !ueth_flows_pack(turn, &sender->flows, &flight->pack, flights->next, limit))
			break;
		ueth_flights_open(flights);
		skb = sender_transmit(turn, flights->next - 1, port);
		last = skb ?: last;
		bytes += ueth_pack_cost(&flight->pack);
	} while (skb && bytes + ueth_pack_cost(&flight->pack) <= budget && sender_may_pack(sender));

	/* Only a lane that fills its frames needs larger ones. One short run is not worth it. */
	if (sender->flows.ready ||
	    (bytes > limit && (sender->paths[port].answered || bytes > SHORT_RUN)))
		sender_probe_mtu(turn, port);
	return last;
}

static u64 sender_give_up_at(const struct ueth_sender *sender)
{
	return sender->progress_at + (u64)READ_ONCE(ueth_timeout_ms) * NSEC_PER_MSEC;
}

static void sender_send(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;
	struct sk_buff *last;
	u64 sequence;
	bool lost;

	lost = ueth_flights_first_lost(&sender->flights, &sequence);
	last = lost ? sender_retransmit(turn, sequence) : sender_send_run(turn);
	if (!last)
		return;
	ueth_header(last)->flags |= UETH_ACK_NOW;
	turn->send_more = sender_window_open(sender) && (lost || sender_may_pack(sender));
}

/*
 * Sends one run, if the window, the credit and the paths allow, and sets the timer. End the
 * turn with ueth_lane_end_turn(), which sends the others.
 */
void ueth_sender_push(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;

	ueth_sender_follow_context(turn);
	if (sender_has_ops(sender))
		sender_send(turn);
	if (!sender_has_ops(sender)) {
		ueth_turn_wake_at(turn, sender->progress_at + UETH_IDLE_TIME);
		return;
	}

	/* Failed operations remain to be skipped. Go on at once, and blame no delay on the peer. */
	if (!turn->skip_budget) {
		if (sender->flights.floor == sender->flights.next)
			sender->progress_at = turn->now;
		ueth_turn_wake_at(turn, turn->now);
	}
	sender_probe_paths(turn);
	ueth_turn_wake_at(turn, min3(ueth_sender_silent_at(turn), sender_give_up_at(sender),
				     sender->probe_at));
}

void ueth_sender_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	struct ueth_sender *sender = turn->lane->sender;
	const struct ueth_ack *ack = ueth_body(skb);

	if (be64_to_cpu(ack->context) != turn->lane->context) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_BAD_CONTEXT);
		return;
	}
	if (!sender)
		return;
	if (!ueth_recovery_ack_valid(sender, skb)) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
		return;
	}

	/* The target's floor passes ours only if it has timed us out and dropped its state. */
	if (ueth_seq_before(sender->flights.floor, be64_to_cpu(ack->base)))
		ueth_sender_abandon(turn, UALINK_STATUS_TIMED_OUT);
	else
		ueth_recovery_ack(turn, port, skb);
	ueth_sender_push(turn);
}

static void sender_go_idle(struct ueth_turn *turn)
{
	int port = ueth_paths_pick(turn, 0);

	if (port >= 0 && turn->lane->context)
		ueth_sender_announce_floor(turn, port);
	ueth_sender_free(turn->lane);
}

/*
 * How many paths to probe at this timeout. When everything is late, all lanes time out together,
 * and their probes would crowd out the requests. So they share one back-off, until the endpoint
 * hears an answer to a later frame. The others' peers may be dead, so a lane that misses its turn
 * still probes a little, and tries every path before it gives up. Lanes race for the shared state,
 * which at worst costs a few probes.
 */
static unsigned int sender_silence_probes(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;
	struct ueth_endpoint *endpoint = turn->endpoint;
	unsigned int silences = READ_ONCE(endpoint->silences);
	u64 probed_at = READ_ONCE(endpoint->probed_at), echoed = READ_ONCE(endpoint->echoed);
	u64 next_turn = probed_at + ueth_sender_timeout(turn, silences);

	/* If no lane has taken the next turn for long, the silence that it was for is over. */
	if (echoed >= probed_at || turn->now > next_turn + 2 * UETH_MAX_BACKOFF)
		silences = 0;
	else if (echoed < sender->stamp && turn->now < next_turn &&
		 turn->now + LAST_SWEEP < sender_give_up_at(sender))
		return sender->silences % SILENCES_PER_PROBE ? 0 : 1;

	WRITE_ONCE(endpoint->silences, silences + 1);
	WRITE_ONCE(endpoint->probed_at, turn->now);
	return ueth_paths_per_retry(turn);
}

void ueth_sender_expire(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;

	if (!sender_has_ops(sender)) {
		if (turn->now >= sender->progress_at + UETH_IDLE_TIME) {
			sender_go_idle(turn);
			return;
		}
	} else if (turn->now >= sender_give_up_at(sender)) {
		ueth_sender_abandon(turn, UALINK_STATUS_TIMED_OUT);
	} else if (turn->now >= ueth_sender_silent_at(turn)) {
		/* Silence does not tell which frames were lost. The ACKs of probes will. */
		ueth_paths_suspect_all(turn, sender_silence_probes(turn));
		sender->heard_at = turn->now;
		sender->silences++;
	} else {
		ueth_recovery_detect_losses(turn);
	}
	ueth_sender_push(turn);
}
