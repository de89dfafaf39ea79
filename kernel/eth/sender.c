// SPDX-License-Identifier: GPL-2.0-only
/*
 * The initiator's side of the reliable transport: sequence numbers, acknowledgements,
 * loss detection, retransmission and the timeout.
 *
 * Every frame carries a stamp, the sender's clock in microseconds, which its ACK echoes.
 * That gives the round-trip time, and tells which transmission the ACK is for.
 */

#include <linux/slab.h>

#include "backlog.h"
#include "sender.h"
#include "stats.h"
#include "trace.h"

/* A long burst asks for this many ACKs for each congestion window. */
#define ACKS_PER_WINDOW 2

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

/* The sender, if there is one, has no operations. */
void ueth_sender_free(struct ueth_peer *peer)
{
	kfree(peer->sender);
	peer->sender = NULL;
}

static void sender_start(struct ueth_turn *turn, struct ueth_sender *sender)
{
	struct ueth_peer *peer = turn->peer;

	peer->sender = sender;
	INIT_LIST_HEAD(&sender->ops);
	sender->floor = peer->next_sequence;
	sender->credit = UETH_MIN_CREDIT;
	sender->stamp = turn->now - 1;
	sender->echoed = sender->stamp;
	ueth_congestion_init(&sender->congestion, peer->rtt, turn->now);
	ueth_paths_init(turn);
}

/* Takes all of @ops. If the peer has no sender, also takes *@spare, or fails if that is NULL. */
u8 ueth_sender_queue(struct ueth_turn *turn, struct list_head *ops, struct ueth_sender **spare)
{
	struct ueth_sender *sender = turn->peer->sender;

	if (!sender) {
		if (!*spare)
			return UALINK_STATUS_NO_MEMORY;
		swap(sender, *spare);
		sender_start(turn, sender);
	}

	if (list_empty(&sender->ops)) {
		sender->heard_at = turn->now;
		sender->progress_at = turn->now;
	}
	if (!sender->unissued)
		sender->unissued = list_first_entry_or_null(ops, struct ualink_op, node);
	list_splice_tail_init(ops, &sender->ops);
	return UALINK_STATUS_OK;
}

static struct ueth_flight *flight_at(struct ueth_sender *sender, unsigned int bit)
{
	return &sender->flights[(sender->floor + bit) % UETH_SPAN];
}

static u64 sender_in_flight(const struct ueth_sender *sender)
{
	return sender->open & ~sender->lost & ~sender->buffered;
}

/* The current time, or just after the last stamp, so that no two frames share one. */
static u32 next_stamp(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;

	if (!sender)
		return turn->now;
	sender->stamp = ueth_time_before(sender->stamp, turn->now) ? turn->now : sender->stamp + 1;
	return sender->stamp;
}

static void write_request(struct ueth_turn *turn, struct sk_buff *skb, u64 sequence, u32 stamp,
			  u16 after)
{
	struct ueth_peer *peer = turn->peer;

	*(struct ueth_request *)ueth_body(skb) = (struct ueth_request) {
		.context = cpu_to_be64(peer->context),
		.floor = cpu_to_be64(peer->sender ? peer->sender->floor : peer->next_sequence),
		.sequence = cpu_to_be64(sequence),
		.stamp = cpu_to_be32(stamp),
		.after = cpu_to_be16(after),
	};
}

static void sender_send_probe(struct ueth_turn *turn, unsigned int port, u8 flags)
{
	struct sk_buff *skb = ueth_turn_frame(turn, port, UETH_PROBE, sizeof(struct ueth_request));

	if (!skb)
		return;
	ueth_header(skb)->flags |= flags;
	write_request(turn, skb, 0, next_stamp(turn), 0);
}

/* Called only while there are operations, so an idle peer gets no probes. */
static void sender_send_due_probes(struct ueth_turn *turn)
{
	DECLARE_BITMAP(due, UALINK_MAX_PORTS);
	unsigned int port;

	if (!ueth_paths_probes_due(turn, due))
		return;
	for_each_set_bit(port, due, UALINK_MAX_PORTS) {
		ueth_turn_count(turn, port, UALINK_CNT_TX_PROBES);
		sender_send_probe(turn, port, UETH_ACK_NOW);
	}
}

/* Tells the target our floor, so that it frees the results below it. Works without a sender. */
void ueth_sender_announce_floor(struct ueth_turn *turn, unsigned int port)
{
	sender_send_probe(turn, port, 0);
}

static struct sk_buff *sender_transmit(struct ueth_turn *turn, unsigned int bit, unsigned int port)
{
	struct ueth_sender *sender = turn->peer->sender;
	struct ueth_flight *flight = flight_at(sender, bit);
	unsigned int length = sizeof(struct ueth_request);
	struct sk_buff *skb;

	flight->port = port;
	flight->stamp = next_stamp(turn);
	skb = ueth_turn_frame(turn, port, UETH_REQUEST, length + flight->pack.records);
	if (!skb)
		return NULL;

	write_request(turn, skb, sender->floor + bit, flight->stamp, flight->after);
	length += ueth_pack_write(&flight->pack, ueth_body(skb) + length);
	ueth_frame_trim(skb, length);
	if (ueth_path_needs_rtt_sample(turn, port))
		ueth_header(skb)->flags |= UETH_ACK_NOW;
	return skb;
}

/* The distance back to the newest open flight that touches the same bytes, or zero if none. */
static u8 find_predecessor(struct ueth_sender *sender, unsigned int bit)
{
	const struct ueth_pack *pack = &flight_at(sender, bit)->pack;
	u64 earlier = sender->open;

	while (earlier) {
		unsigned int other = __fls(earlier);

		if (ueth_packs_overlap(pack, &flight_at(sender, other)->pack))
			return bit - other;
		earlier &= ~BIT_ULL(other);
	}
	return 0;
}

/* Like sender_send_new(), returns false if nothing can be sent now. */
static bool sender_retransmit(struct ueth_turn *turn, struct sk_buff **skb)
{
	struct ueth_sender *sender = turn->peer->sender;
	unsigned int bit = __ffs(sender->lost);
	int port;

	if (bit >= sender->credit)
		return false;
	port = ueth_paths_pick(turn, ueth_pack_size(&flight_at(sender, bit)->pack));
	if (port < 0)
		return false;

	sender->lost &= ~BIT_ULL(bit);
	ueth_turn_count(turn, port, UALINK_CNT_TX_RETRANSMITS);
	*skb = sender_transmit(turn, bit, port);
	return true;
}

static bool sender_send_new(struct ueth_turn *turn, struct sk_buff **skb)
{
	unsigned int limit = READ_ONCE(turn->endpoint->body_limit);
	struct ueth_peer *peer = turn->peer;
	struct ueth_sender *sender = peer->sender;
	unsigned int bit = peer->next_sequence - sender->floor;
	struct ueth_flight *flight;
	int port;

	if (!sender->unissued || bit >= sender->credit)
		return false;
	/* Pick the path first: an operation that was never packed is known not to have run. */
	port = ueth_paths_pick(turn, limit);
	if (port < 0)
		return false;

	flight = flight_at(sender, bit);
	sender->unissued = ueth_pack_fill(turn, &flight->pack, sender->unissued, &sender->ops,
					  limit);
	if (!flight->pack.count)
		return false;

	flight->after = find_predecessor(sender, bit);
	sender->open |= BIT_ULL(bit);
	peer->next_sequence++;
	*skb = sender_transmit(turn, bit, port);
	return true;
}

static void sender_fill_window(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;
	unsigned int window = ueth_congestion_frames(&sender->congestion);
	unsigned int used = hweight64(sender_in_flight(sender)), unacked = 0;
	struct sk_buff *skb, *last = NULL;

	for (; used < window; used++) {
		if (!(sender->lost ? sender_retransmit(turn, &skb) : sender_send_new(turn, &skb)))
			break;
		if (!skb)
			break;
		last = skb;
		if (++unacked * ACKS_PER_WINDOW >= window) {
			ueth_header(skb)->flags |= UETH_ACK_NOW;
			unacked = 0;
		}
	}
	if (last)
		ueth_header(last)->flags |= UETH_ACK_NOW;
}

static u32 sender_timeout(void)
{
	return READ_ONCE(ueth_timeout_ms) * USEC_PER_MSEC;
}

/* Sends what the window, the credit and the paths allow, and sets the timer. */
void ueth_sender_push(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;

	if (!turn->peer->context)
		ueth_sender_abandon(turn, UALINK_STATUS_PEER_RESET);
	if (!list_empty(&sender->ops))
		sender_fill_window(turn);

	if (list_empty(&sender->ops)) {
		ueth_turn_wake_at(turn, sender->progress_at + UETH_IDLE_TIME);
		return;
	}
	/* Failed operations remain to be skipped. Go on at once, and blame no delay on the peer. */
	if (!turn->skip_budget) {
		if (!sender->open)
			sender->progress_at = turn->now;
		ueth_turn_wake_at(turn, turn->now);
	}
	sender_send_due_probes(turn);
	ueth_turn_wake_at(turn, sender->heard_at + ueth_congestion_timeout(&sender->congestion));
	ueth_turn_wake_at(turn, sender->progress_at + sender_timeout());
}

/*
 * Fails every operation. The floor rises past their flights, and every later frame
 * carries it, so the target cancels those that have not run before it runs another.
 */
void ueth_sender_abandon(struct ueth_turn *turn, u8 status)
{
	struct ueth_sender *sender = turn->peer->sender;

	if (!sender || list_empty(&sender->ops))
		return;

	trace_ualink_eth_abandon(turn->peer, status);
	ueth_backlog_fail(turn, &sender->ops, status);
	sender->unissued = NULL;
	sender->floor = turn->peer->next_sequence;
	sender->open = 0;
	sender->lost = 0;
	sender->buffered = 0;
	sender->progress_at = turn->now;
	/* Times wrap, so keep both stamps recent however long nothing gets through. */
	sender->echoed = next_stamp(turn);
}

/* A flight is lost once it or a later frame was answered, and its reorder window has passed. */
static void sender_detect_losses(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;
	u32 overdue = turn->now - ueth_congestion_reorder_window(&sender->congestion);
	u64 flying;

	for (flying = sender_in_flight(sender); flying; flying &= flying - 1) {
		unsigned int bit = __ffs(flying);
		struct ueth_flight *flight = flight_at(sender, bit);

		if (ueth_time_before(sender->echoed, flight->stamp) ||
		    ueth_time_before(overdue, flight->stamp))
			continue;
		sender->lost |= BIT_ULL(bit);
		ueth_turn_count(turn, flight->port, UALINK_CNT_TX_LOST);
		ueth_path_lost(turn, flight->port);
		ueth_congestion_lost(&sender->congestion, flight->stamp, turn->now);
		trace_ualink_eth_lost(turn->peer, flight->port, sender->floor + bit);
	}
}

static void sender_finish_flight(struct ueth_turn *turn, unsigned int bit, bool succeeded)
{
	struct ueth_sender *sender = turn->peer->sender;
	struct ueth_flight *flight = flight_at(sender, bit);

	if (!(sender->lost & BIT_ULL(bit)))
		ueth_path_delivered(turn, flight->port);
	ueth_pack_release(&flight->pack, succeeded, &turn->finished);
	sender->open &= ~BIT_ULL(bit);
	sender->lost &= ~BIT_ULL(bit);
	sender->buffered &= ~BIT_ULL(bit);
}

static void sender_ack_result(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	struct ueth_sender *sender = turn->peer->sender;
	const struct ueth_ack *ack = ueth_body(skb);
	u64 bit = be64_to_cpu(ack->sequence) - sender->floor;

	if (!ack->count || bit >= UETH_SPAN || !(sender->open & BIT_ULL(bit)))
		return;
	if (ueth_pack_read_result(&flight_at(sender, bit)->pack, ack->result,
				  be16_to_cpu(ack->count), ueth_body_length(skb) - sizeof(*ack)))
		sender_finish_flight(turn, bit, false);
	else
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
}

/* Applies an ACK's bitmaps, which the caller has shifted so that bit 0 is our floor. */
static void sender_ack_bitmaps(struct ueth_turn *turn, unsigned int port, u64 ran, u64 kept,
			       u32 stamp)
{
	struct ueth_sender *sender = turn->peer->sender;
	u64 bits, waiting;

	for (bits = sender->open & ran & ~kept; bits; bits &= bits - 1)
		if (!flight_at(sender, __ffs(bits))->pack.answers)
			sender_finish_flight(turn, __ffs(bits), true);

	/*
	 * These were buffered, and have now run. Their results answered the same frame as
	 * this ACK, so detect their loss by that frame's stamp and port.
	 */
	for (bits = sender->buffered & ran; bits; bits &= bits - 1) {
		flight_at(sender, __ffs(bits))->stamp = stamp;
		flight_at(sender, __ffs(bits))->port = port;
	}

	waiting = sender->open & kept & ~ran;
	sender->buffered = (sender->buffered & ~ran) | waiting;
	sender->lost &= ~waiting;
}

static void sender_raise_floor(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;
	unsigned int shift = sender->open ? __ffs(sender->open) : 0;
	u64 floor = sender->open ? sender->floor + shift : turn->peer->next_sequence;

	if (floor == sender->floor)
		return;
	sender->floor = floor;
	sender->open >>= shift;
	sender->lost >>= shift;
	sender->buffered >>= shift;
	sender->progress_at = turn->now;
}

static void sender_process_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	struct ueth_sender *sender = turn->peer->sender;
	const struct ueth_ack *ack = ueth_body(skb);
	u64 shift = sender->floor - be64_to_cpu(ack->base), flying = sender_in_flight(sender);
	u32 stamp = be32_to_cpu(ack->stamp);

	sender_ack_result(turn, port, skb);
	if (shift < UETH_SPAN)
		sender_ack_bitmaps(turn, port, be64_to_cpu(ack->ran) >> shift,
				   be64_to_cpu(ack->kept) >> shift, stamp);
	flying &= ~sender_in_flight(sender);
	sender_raise_floor(turn);

	sender->heard_at = turn->now;
	if (ueth_time_before(sender->echoed, stamp)) {
		sender->echoed = stamp;
		sender->credit = clamp_t(u16, be16_to_cpu(ack->credit), 1, UETH_SPAN);
	}
	if (ueth_path_answered(turn, port, stamp))
		ueth_congestion_acked(&sender->congestion, hweight64(flying), stamp, turn->now);
	trace_ualink_eth_window(turn->peer, &sender->congestion);
	sender_detect_losses(turn);
}

void ueth_sender_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	struct ueth_sender *sender = turn->peer->sender;
	const struct ueth_ack *ack = ueth_body(skb);
	u64 base = be64_to_cpu(ack->base);

	if (be64_to_cpu(ack->context) != turn->peer->context) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_BAD_CONTEXT);
		return;
	}
	if (!sender)
		return;
	if (ueth_seq_before(turn->peer->next_sequence, base) ||
	    ueth_time_before(sender->stamp, be32_to_cpu(ack->stamp))) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
		return;
	}

	/* The target's floor passes ours only if it has timed us out and dropped its state. */
	if (ueth_seq_before(sender->floor, base))
		ueth_sender_abandon(turn, UALINK_STATUS_TIMED_OUT);
	else
		sender_process_ack(turn, port, skb);
	ueth_sender_push(turn);
}

static void sender_go_idle(struct ueth_turn *turn)
{
	int port = ueth_paths_pick(turn, sizeof(struct ueth_request));

	if (port >= 0 && turn->peer->context)
		ueth_sender_announce_floor(turn, port);
	turn->peer->rtt = turn->peer->sender->congestion.rtt;
	ueth_sender_free(turn->peer);
}

void ueth_sender_expire(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->peer->sender;
	u32 stalled = turn->now - sender->progress_at;

	if (list_empty(&sender->ops)) {
		if (stalled >= UETH_IDLE_TIME) {
			sender_go_idle(turn);
			return;
		}
	} else if (stalled >= sender_timeout()) {
		ueth_sender_abandon(turn, UALINK_STATUS_TIMED_OUT);
	} else if (turn->now - sender->heard_at >= ueth_congestion_timeout(&sender->congestion)) {
		/* Silence does not tell which frames were lost. The ACKs of probes will. */
		sender->heard_at = turn->now;
		ueth_paths_suspect_all(turn);
	} else {
		sender_detect_losses(turn);
	}
	ueth_sender_push(turn);
}

void ueth_sender_describe(struct ueth_turn *turn, struct ualink_peer_info *info)
{
	struct ueth_sender *sender = turn->peer->sender;

	info->sending = true;
	info->memory += kmalloc_size_roundup(sender_size(turn->endpoint->nr_ports));
	info->rtt_us = sender->congestion.rtt;
	info->window = ueth_congestion_frames(&sender->congestion);
	ueth_paths_describe(turn, info->paths);
}
