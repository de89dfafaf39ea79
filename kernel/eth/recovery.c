// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an ACK tells the sender: which flights have ended, and which are missing.
 *
 * A flight is missed once an ACK for it or for a later frame has left it open. It is lost
 * once its reorder window has passed as well. So time alone, as when a host stands still,
 * causes no retransmission.
 */

#include "recovery.h"
#include "stats.h"
#include "trace.h"

/* The ACK that is being applied. */
struct answer {
	struct ueth_turn *turn;
	struct ueth_flights *flights;
	u64 stamp;
	unsigned int frames;		/* that it ended the flight of */
	unsigned int bytes;		/* of those */
};

/* The number of an ACK's first map is that of its result, or else of its base. */
static u64 ack_first_block(const struct ueth_ack *ack)
{
	return ueth_block_start(be64_to_cpu(ack->count ? ack->sequence : ack->base));
}

bool ueth_recovery_ack_valid(const struct ueth_sender *sender, const struct sk_buff *skb)
{
	const struct ueth_ack *ack = ueth_body(skb);

	return (ack->count ? ack->nr_maps == 1 : ack->nr_maps <= UETH_MAX_MAPS) &&
	       ueth_body_length(skb) >= struct_size(ack, maps, ack->nr_maps) &&
	       !ueth_seq_before(sender->flights.next, be64_to_cpu(ack->base)) &&
	       be64_to_cpu(ack->stamp) <= sender->stamp;
}

static void recovery_finish(struct answer *answer, u64 sequence, bool succeeded)
{
	struct ueth_flight *flight = ueth_flight_at(answer->flights, sequence);

	if (!(ueth_block_at(answer->flights, sequence)->lost & ueth_block_bit(sequence)))
		ueth_path_delivered(answer->turn, flight->port, ueth_pack_size(&flight->pack));
	ueth_flights_close(answer->flights, sequence);
	ueth_pack_release(&flight->pack, succeeded, &answer->turn->finished);
	answer->turn->lane->sender->silences = 0;
	answer->frames++;
	answer->bytes += ueth_pack_cost(&flight->pack);
}

static void recovery_read_result(struct answer *answer, unsigned int port,
				 const struct sk_buff *skb)
{
	const struct ueth_ack *ack = ueth_body(skb);
	u64 sequence = be64_to_cpu(ack->sequence);

	if (!ack->count || !ueth_flight_is_open(answer->flights, sequence))
		return;
	if (ueth_pack_read_result(&ueth_flight_at(answer->flights, sequence)->pack, skb))
		recovery_finish(answer, sequence, false);
	else
		ueth_count_refusal(answer->turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
}

static void recovery_apply_map(struct answer *answer, u64 start, u64 ran, u64 kept)
{
	struct ueth_block *block = ueth_block_at(answer->flights, start);
	u64 bits;

	for (bits = block->open & ran & ~kept; bits; bits &= bits - 1)
		if (!block->flights[__ffs(bits)].pack.answers)
			recovery_finish(answer, start + __ffs(bits), true);

	/* These were buffered, and have now run. Their results are on the way. */
	for (bits = block->buffered & ran; bits; bits &= bits - 1) {
		ueth_flights_relaunch(answer->flights, start + __ffs(bits));
		block->flights[__ffs(bits)].stamp = ueth_sender_next_stamp(answer->turn);
	}

	for (bits = block->open & ~block->buffered & kept & ~ran; bits; bits &= bits - 1) {
		ueth_flights_land(answer->flights, start + __ffs(bits));
		block->buffered |= BIT_ULL(__ffs(bits));
	}
}

/* Returns false if all later flights left after the frame that was answered. */
static bool recovery_mark_missed(struct answer *answer, struct ueth_block *block)
{
	u64 bits;

	for (bits = ueth_block_flying(block) & ~block->missed; bits; bits &= bits - 1) {
		const struct ueth_flight *flight = &block->flights[__ffs(bits)];

		if (flight->stamp <= answer->stamp)
			block->missed |= BIT_ULL(__ffs(bits));
		else if (!flight->restamped)
			return false;
	}
	return true;
}

/* An ACK with a result tells of one block. Any other tells of all: those it omits are empty. */
static void recovery_apply_maps(struct answer *answer, const struct sk_buff *skb)
{
	const struct ueth_ack *ack = ueth_body(skb);
	struct ueth_flights *flights = answer->flights;
	u64 start = ack_first_block(ack);
	unsigned int i;

	for (i = 0; i < ack->nr_maps; i++, start += UETH_BLOCK) {
		const struct ueth_map *map;
		struct ueth_map copy;

		if (!ueth_block_in_use(flights, start))
			continue;
		map = skb_header_pointer(skb, (const u8 *)&ack->maps[i] - skb->data, sizeof(copy),
					 &copy);
		recovery_apply_map(answer, start, be64_to_cpu(map->ran), be64_to_cpu(map->kept));
	}

	start = ack->count ? ack_first_block(ack) : ueth_block_start(flights->floor);
	while (ueth_block_in_use(flights, start) &&
	       recovery_mark_missed(answer, ueth_block_at(flights, start)) && !ack->count)
		start += UETH_BLOCK;
}

static void recovery_declare_lost(struct ueth_turn *turn, u64 sequence)
{
	struct ueth_sender *sender = turn->lane->sender;
	struct ueth_flight *flight = ueth_flight_at(&sender->flights, sequence);

	ueth_flights_land(&sender->flights, sequence);
	ueth_block_at(&sender->flights, sequence)->lost |= ueth_block_bit(sequence);
	ueth_turn_count(turn, flight->port, UALINK_CNT_TX_LOST);
	ueth_path_lost(turn, flight->port, flight->stamp, ueth_pack_size(&flight->pack));
	ueth_congestion_lost(&sender->congestion, ueth_pack_cost(&flight->pack));
	trace_ualink_eth_lost(&turn->lane->route, flight->port, sequence);
}

void ueth_recovery_detect_losses(struct ueth_turn *turn)
{
	struct ueth_sender *sender = turn->lane->sender;
	u64 window = ueth_rtt_reorder_window(&sender->rtt, turn->lag), next = UETH_NEVER;
	struct ueth_flights *flights = &sender->flights;
	u64 start, bits;

	for (start = ueth_block_start(flights->floor); ueth_block_in_use(flights, start);
	     start += UETH_BLOCK) {
		struct ueth_block *block = ueth_block_at(flights, start);

		for (bits = block->missed; bits; bits &= bits - 1) {
			u64 overdue_at = max(block->flights[__ffs(bits)].stamp + window,
					     sender->reordering_until);

			if (turn->now >= overdue_at)
				recovery_declare_lost(turn, start + __ffs(bits));
			else
				next = min(next, overdue_at);
		}
	}

	/* Spraying overtakes frames all the time. While ACKs are to come, they save the timer. */
	if (sender->echoed == sender->stamp)
		ueth_turn_wake_at(turn, next);
}

static void recovery_measure(struct answer *answer, const struct sk_buff *skb, bool limited)
{
	struct ueth_turn *turn = answer->turn;
	struct ueth_sender *sender = turn->lane->sender;
	u64 window = ueth_rtt_reorder_window(&sender->rtt, turn->lag);
	const struct ueth_ack *ack = ueth_body(skb);
	struct ueth_congestion_sample sample = {
		.now = turn->now,
		.rtt = ueth_rtt_since(turn->now, answer->stamp),
		.base_rtt = READ_ONCE(turn->peer->base_rtt),
		.frames = answer->frames,
		.bytes = answer->bytes,
		.credit = min(sender->credit, ueth_credit_share(&turn->endpoint->senders)),
		.burst = (max(sender->nr_paths, 1U) - 1) * UETH_MAX_RUN,
		.signal = ueth_signal_worse(be16_to_cpu(ack->signal), *ueth_frame_signal(skb)),
		.limited = limited,
		.marked = (ueth_header(skb)->flags & UETH_ECN_ECHO) || ueth_is_marked(skb),
	};

	if (sample.rtt < sample.base_rtt) {
		sample.base_rtt = sample.rtt;
		WRITE_ONCE(turn->peer->base_rtt, sample.rtt);
	}
	ueth_rtt_sample(&sender->rtt, sample.rtt, turn->lag);
	/* A host has stood still. What it held on other paths is just as late, and comes next. */
	if (sample.rtt > window)
		sender->reordering_until = turn->now + window;
	ueth_congestion_acked(&sender->congestion, &turn->lane->route, &sample);
	trace_ualink_eth_window(&turn->lane->route, sender->congestion.window,
				sender->rtt.smoothed);
}

/* For sender_silence_probes(). All lanes share these words, so steady traffic only reads them. */
static void recovery_share_echo(struct ueth_endpoint *endpoint, u64 stamp)
{
	if (READ_ONCE(endpoint->echoed) < min(stamp, READ_ONCE(endpoint->probed_at)))
		WRITE_ONCE(endpoint->echoed, stamp);
}

/* Applies a valid ACK. One without a stamp has only the result of a request that had to wait. */
void ueth_recovery_ack(struct ueth_turn *turn, unsigned int port, const struct sk_buff *skb)
{
	struct ueth_sender *sender = turn->lane->sender;
	bool limited = 2 * sender->flights.bytes >= sender->congestion.window;
	const struct ueth_ack *ack = ueth_body(skb);
	struct answer answer = {
		.turn = turn,
		.flights = &sender->flights,
		.stamp = be64_to_cpu(ack->stamp),
	};

	recovery_read_result(&answer, port, skb);
	if (answer.stamp)
		recovery_apply_maps(&answer, skb);
	if (ueth_flights_raise_floor(&sender->flights))
		sender->progress_at = turn->now;
	sender->heard_at = turn->now;
	if (!answer.stamp)
		return;

	if (answer.stamp > sender->echoed) {
		sender->echoed = answer.stamp;
		sender->credit = clamp_t(u16, be16_to_cpu(ack->credit), 1, UETH_SPAN);
	}
	recovery_share_echo(turn->endpoint, answer.stamp);
	ueth_mtu_answered(turn, port, be16_to_cpu(ack->limit),
			  ack->count ? 0 : ueth_body_length(skb));
	if (ueth_path_answered(turn, port, answer.stamp))
		recovery_measure(&answer, skb, limited);
	ueth_recovery_detect_losses(turn);
}
