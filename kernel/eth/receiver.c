// SPDX-License-Identifier: GPL-2.0-only
/*
 * The target's side of one lane: running each request exactly once.
 *
 * The floor is the lowest sequence number that the sender has not finished with.
 * Nothing below it ever runs. For the UETH_SPAN numbers from the floor on, the receiver
 * tracks which have run, keeps their results to answer duplicates, and buffers requests
 * that must wait for an earlier one.
 */

#include <linux/slab.h>

#include "receiver.h"
#include "stats.h"
#include "transaction.h"

/* The state of UETH_BLOCK aligned sequence numbers. The first two are as in an ACK. */
struct receiver_block {
	u64 ran;
	u64 kept;			/* it has a result, or waits */
	u64 muted;			/* its signals' data was skipped */
};

/* The state for serving a lane's requests; freed when the lane is idle. */
struct ueth_receiver {
	u64 first_unrun;
	u64 end;			/* nothing from here on has arrived */
	u64 active_at;
	struct list_head results;	/* kept for the sender; like the next, by sequence */
	struct list_head waiting;
	struct ueth_result *spare;	/* for the next request, since most leave no result */
	struct receiver_block blocks[UETH_RING_BLOCKS];
};

static struct receiver_block *block_at(struct ueth_receiver *receiver, u64 sequence)
{
	return &receiver->blocks[ueth_ring_index(sequence)];
}

static bool has_arrived(struct ueth_receiver *receiver, u64 sequence)
{
	struct receiver_block *block = block_at(receiver, sequence);

	return (block->ran | block->kept) & ueth_block_bit(sequence);
}

static void results_insert(struct list_head *list, struct ueth_result *result)
{
	struct ueth_result *earlier;

	list_for_each_entry_reverse(earlier, list, node)
		if (ueth_seq_before(earlier->sequence, result->sequence))
			break;
	list_add(&result->node, &earlier->node);
}

/* Frees a result that is in no list, or keeps it as the spare. */
static void receiver_put_result(struct ueth_receiver *receiver, struct ueth_result *result)
{
	ueth_result_free_answers(result);
	if (receiver->spare)
		kfree(result);
	else
		receiver->spare = result;
}

static void receiver_drop_results(struct ueth_lane *lane, struct list_head *list, u64 count)
{
	struct ueth_result *result, *next;

	list_for_each_entry_safe(result, next, list, node) {
		if (result->sequence - lane->floor >= count)
			break;
		list_del(&result->node);
		kfree_skb(result->request);
		receiver_put_result(lane->receiver, result);
	}
}

static void receiver_find_unrun(struct ueth_receiver *receiver)
{
	while (block_at(receiver, receiver->first_unrun)->ran &
	       ueth_block_bit(receiver->first_unrun))
		receiver->first_unrun++;
}

/* Forgets the @count requests from the floor on; those that have not run never will. */
static void receiver_forget(struct ueth_lane *lane, u64 count)
{
	struct ueth_receiver *receiver = lane->receiver;
	u64 floor = lane->floor + count, start;

	receiver_drop_results(lane, &receiver->results, count);
	receiver_drop_results(lane, &receiver->waiting, count);

	if (count >= UETH_SPAN) {
		memset(receiver->blocks, 0, sizeof(receiver->blocks));
	} else {
		struct receiver_block *last = block_at(receiver, floor);

		for (start = ueth_block_start(lane->floor); start != ueth_block_start(floor);
		     start += UETH_BLOCK)
			*block_at(receiver, start) = (struct receiver_block) {};
		last->ran &= ~(ueth_block_bit(floor) - 1);
		last->kept &= ~(ueth_block_bit(floor) - 1);
	}

	if (receiver->end - lane->floor < count)
		receiver->end = floor;
	if (receiver->first_unrun - lane->floor < count) {
		receiver->first_unrun = floor;
		receiver_find_unrun(receiver);
	}
}

static void receiver_raise_floor(struct ueth_lane *lane, u64 floor)
{
	if (lane->receiver)
		receiver_forget(lane, floor - lane->floor);
	lane->floor = floor;
}

/* Raises the floor past every request that it forgets, so that none of them can run again. */
void ueth_receiver_free(struct ueth_lane *lane)
{
	if (!lane->receiver)
		return;
	receiver_raise_floor(lane, lane->receiver->end);
	kfree(lane->receiver->spare);
	kfree(lane->receiver);
	lane->receiver = NULL;
	atomic_dec(&lane->peer->endpoint->receivers);
}

void ueth_receiver_expire(struct ueth_turn *turn)
{
	struct ueth_receiver *receiver = turn->lane->receiver;
	u64 wait = receiver->end == turn->lane->floor ? UETH_IDLE_TIME : UETH_LINGER_TIME;

	if (turn->now >= receiver->active_at + wait)
		ueth_receiver_free(turn->lane);
	else
		ueth_turn_wake_at(turn, receiver->active_at + wait);
}

static unsigned int results_memory(const struct list_head *list)
{
	const struct ueth_result *result;
	unsigned int bytes = 0;

	list_for_each_entry(result, list, node) {
		bytes += kmalloc_size_roundup(sizeof(*result));
		if (result->request)
			bytes += result->request->truesize;
		if (result->answers != result->short_answers)
			bytes += kmalloc_size_roundup(result->length);
	}
	return bytes;
}

unsigned int ueth_receiver_memory(const struct ueth_receiver *receiver)
{
	return kmalloc_size_roundup(sizeof(*receiver)) + results_memory(&receiver->results) +
	       results_memory(&receiver->waiting) +
	       (receiver->spare ? kmalloc_size_roundup(sizeof(*receiver->spare)) : 0);
}

/* The received frame that is being handled, and that ACKs will answer. */
struct arrival {
	struct ueth_turn *turn;
	__be64 stamp;
	unsigned int port;
	bool marked;			/* by ECN, and not yet echoed */
	bool wants_ack;			/* an ACK with every map is still owed */
};

/* The number of maps that tell of all that has arrived. */
static unsigned int receiver_nr_maps(const struct ueth_lane *lane)
{
	if (!lane->receiver || lane->receiver->end == lane->floor)
		return 0;
	return DIV_ROUND_UP(lane->receiver->end - ueth_block_start(lane->floor), UETH_BLOCK);
}

/* Returns an ACK whose first map has @sequence, and which the caller fills up to @length. */
static struct ueth_ack *receiver_start_ack(struct arrival *arrival, u64 sequence,
					   unsigned int nr_maps, unsigned int length)
{
	struct ueth_turn *turn = arrival->turn;
	struct sk_buff *skb = ueth_turn_frame(turn, arrival->port, UETH_ACK, length);
	struct ueth_ack *ack;
	unsigned int i;

	if (!skb)
		return NULL;
	if (arrival->marked)
		ueth_header(skb)->flags |= UETH_ECN_ECHO;
	arrival->marked = false;

	ack = ueth_body(skb);
	*ack = (struct ueth_ack) {
		.context = cpu_to_be64(turn->lane->served_context),
		.base = cpu_to_be64(turn->lane->floor),
		.stamp = arrival->stamp,
		.credit = cpu_to_be16(ueth_credit_share(&turn->endpoint->receivers)),
		.limit = cpu_to_be16(READ_ONCE(turn->endpoint->port_limit[arrival->port])),
		.nr_maps = nr_maps,
		.signal = cpu_to_be16(turn->lane->signal),
	};
	turn->lane->signal = 0;
	for (i = 0; i < nr_maps; i++, sequence += UETH_BLOCK) {
		ack->maps[i].ran = cpu_to_be64(block_at(turn->lane->receiver, sequence)->ran);
		ack->maps[i].kept = cpu_to_be64(block_at(turn->lane->receiver, sequence)->kept);
	}
	return ack;
}

/* Pads the ACK to @wanted bytes of body, as far as the port allows; see mtu.c. */
static void receiver_send_maps(struct arrival *arrival, unsigned int wanted)
{
	struct ueth_turn *turn = arrival->turn;
	unsigned int nr_maps = receiver_nr_maps(turn->lane), used, length;
	struct ueth_ack *ack;

	used = struct_size(ack, maps, nr_maps);
	length = min_t(unsigned int, wanted, READ_ONCE(turn->endpoint->port_limit[arrival->port]));
	length = max(length, used);
	ack = receiver_start_ack(arrival, turn->lane->floor, nr_maps, length);
	if (ack && length > used)
		memset(ack->maps + nr_maps, 0, length - used);
}

static void receiver_send_result(struct arrival *arrival, const struct ueth_result *result)
{
	struct ueth_ack *ack = receiver_start_ack(arrival, result->sequence, 1,
						  ueth_result_size(result->count, result->length));
	unsigned int padded = ALIGN(result->count, UETH_ALIGN);
	u8 *statuses;

	if (!ack)
		return;
	ack->sequence = cpu_to_be64(result->sequence);
	ack->count = result->count;
	statuses = (u8 *)ack + ueth_result_size(0, 0);
	memcpy(statuses, result->statuses, padded);
	memcpy(statuses + padded, result->answers, result->length);
	if (receiver_nr_maps(arrival->turn->lane) == 1)
		arrival->wants_ack = false;
}

/* Whether all requests that this one must wait for (see its "after" field) have run. */
static bool receiver_may_run(const struct ueth_receiver *receiver, const struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	u16 after = be16_to_cpu(request->after);

	return !after ||
	       ueth_seq_before(be64_to_cpu(request->sequence) - after, receiver->first_unrun);
}

/* Runs a prepared request. Its result, which is in no list, is kept only if the sender needs it. */
static void receiver_run_request(struct arrival *arrival, struct ueth_result *result,
				 const struct sk_buff *skb)
{
	struct ueth_lane *lane = arrival->turn->lane;
	struct ueth_receiver *receiver = lane->receiver;
	struct receiver_block *block = block_at(receiver, result->sequence);
	u64 bit = ueth_block_bit(result->sequence), muted = result->sequence + result->mute;

	if (result->mute && muted - lane->floor < UETH_SPAN)
		block_at(receiver, muted)->muted |= ueth_block_bit(muted);
	block->ran |= bit;
	receiver_find_unrun(receiver);

	if (ueth_transactions_run(arrival->turn, skb, result, block->muted & bit)) {
		block->kept |= bit;
		results_insert(&receiver->results, result);
		receiver_send_result(arrival, result);
	} else {
		block->kept &= ~bit;
		receiver_put_result(receiver, result);
	}
}

/*
 * A request waits only for lower numbers, so one pass upwards finds all that can run. Each
 * result returns on its request's port, whose MTU it fits, and measures no round trip.
 */
static void receiver_run_waiting(struct arrival *arrival)
{
	struct ueth_receiver *receiver = arrival->turn->lane->receiver;
	struct ueth_result *result, *next;

	list_for_each_entry_safe(result, next, &receiver->waiting, node) {
		struct arrival earlier = { .turn = arrival->turn, .port = result->port };
		struct sk_buff *skb = result->request;

		if (!receiver_may_run(receiver, skb))
			continue;
		list_del(&result->node);
		result->request = NULL;
		receiver_run_request(&earlier, result, skb);
		consume_skb(skb);
		arrival->wants_ack = true;
	}
}

static struct ueth_receiver *receiver_start(struct ueth_turn *turn)
{
	struct ueth_receiver *receiver = kzalloc(sizeof(*receiver), GFP_ATOMIC | __GFP_NOWARN);

	if (!receiver)
		return NULL;
	receiver->first_unrun = turn->lane->floor;
	receiver->end = turn->lane->floor;
	INIT_LIST_HEAD(&receiver->results);
	INIT_LIST_HEAD(&receiver->waiting);
	turn->lane->receiver = receiver;
	atomic_inc(&turn->endpoint->receivers);
	ueth_turn_wake_at(turn, turn->now + UETH_IDLE_TIME);
	return receiver;
}

/* Returns the request's result, not yet run, or NULL if it is refused. */
static struct ueth_result *receiver_prepare(struct arrival *arrival, u64 sequence,
					    const struct sk_buff *skb)
{
	struct ueth_turn *turn = arrival->turn;
	struct ueth_receiver *receiver = turn->lane->receiver;
	struct ueth_result *result;
	int err;

	if (sequence - turn->lane->floor >= ueth_credit_share(&turn->endpoint->receivers)) {
		ueth_count_refusal(turn->endpoint, arrival->port, UALINK_CNT_RX_NO_CREDIT);
		arrival->wants_ack = true;
		return NULL;
	}
	if (!receiver->spare)
		receiver->spare = kmalloc(sizeof(*result), GFP_ATOMIC | __GFP_NOWARN);
	result = receiver->spare;
	err = result ? ueth_transactions_prepare(skb, result) : -ENOMEM;
	if (err) {
		ueth_count_refusal(turn->endpoint, arrival->port,
				   err == -ENOMEM ? UALINK_CNT_NO_MEMORY : UALINK_CNT_RX_MALFORMED);
		return NULL;
	}

	receiver->spare = NULL;
	result->sequence = sequence;
	result->request = NULL;
	result->port = arrival->port;
	return result;
}

/* Returns whether the request has to wait, and so is kept. */
static bool receiver_new_request(struct arrival *arrival, u64 sequence, struct sk_buff *skb)
{
	struct ueth_result *result = receiver_prepare(arrival, sequence, skb);
	struct ueth_receiver *receiver = arrival->turn->lane->receiver;

	if (!result)
		return false;
	if (ueth_seq_before(sequence, receiver->end)) {
		ueth_turn_count(arrival->turn, arrival->port, UALINK_CNT_RX_REORDERED);
		/* The rest of its run overtook it, so that run's ACK did not cover it. */
		arrival->wants_ack |= has_arrived(receiver, sequence + 1);
	} else {
		receiver->end = sequence + 1;
	}

	if (receiver_may_run(receiver, skb)) {
		receiver_run_request(arrival, result, skb);
		return false;
	}
	skb_orphan(skb);
	skb->dev = NULL;	/* the device may go while the request waits */
	result->request = skb;
	results_insert(&receiver->waiting, result);
	block_at(receiver, sequence)->kept |= ueth_block_bit(sequence);
	return true;
}

static void receiver_note_duplicate(struct arrival *arrival)
{
	ueth_turn_count(arrival->turn, arrival->port, UALINK_CNT_RX_DUPLICATES);
	arrival->wants_ack = true;
}

static void receiver_repeat_result(struct arrival *arrival, u64 sequence)
{
	struct ueth_result *result;

	list_for_each_entry(result, &arrival->turn->lane->receiver->results, node) {
		if (result->sequence == sequence)
			receiver_send_result(arrival, result);
		if (!ueth_seq_before(result->sequence, sequence))
			break;
	}
}

static bool receiver_take_request(struct arrival *arrival, u64 sequence, struct sk_buff *skb)
{
	struct ueth_turn *turn = arrival->turn;
	struct ueth_receiver *receiver;

	/* Our floor is at least the frame's, so the subtraction wrapped: this is an old request. */
	if (sequence - turn->lane->floor >= UETH_SPAN) {
		receiver_note_duplicate(arrival);
		return false;
	}
	receiver = turn->lane->receiver ?: receiver_start(turn);
	if (!receiver) {
		ueth_count_refusal(turn->endpoint, arrival->port, UALINK_CNT_NO_MEMORY);
		return false;
	}

	receiver->active_at = turn->now;
	if (!has_arrived(receiver, sequence))
		return receiver_new_request(arrival, sequence, skb);
	receiver_note_duplicate(arrival);
	receiver_repeat_result(arrival, sequence);
	return false;
}

/* Takes a frame of the lane's era. Returns whether it took over @skb. */
static bool receiver_take_frame(struct arrival *arrival, struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	struct ueth_lane *lane = arrival->turn->lane;
	u64 first_unrun = lane->receiver ? lane->receiver->first_unrun : 0;
	bool kept = false;

	if (ueth_seq_before(lane->floor, be64_to_cpu(request->floor)))
		receiver_raise_floor(lane, be64_to_cpu(request->floor));
	if (ueth_header(skb)->type == UETH_REQUEST)
		kept = receiver_take_request(arrival, be64_to_cpu(request->sequence), skb);
	if (lane->receiver && lane->receiver->first_unrun != first_unrun)
		receiver_run_waiting(arrival);
	return kept;
}

/* Takes a request or a probe that ueth_admit() has passed. Returns whether it took over @skb. */
bool ueth_receiver_request(struct ueth_turn *turn, unsigned int port, struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	struct arrival arrival = {
		.turn = turn,
		.stamp = request->stamp,
		.port = port,
		.marked = ueth_is_marked(skb),
		.wants_ack = ueth_header(skb)->flags & UETH_ACK_NOW,
	};
	bool is_probe = ueth_header(skb)->type == UETH_PROBE, kept = false;
	unsigned int padded = is_probe ? ueth_body_length(skb) : 0;
	struct ueth_lane *lane = turn->lane;

	/* Another CPU has just closed the lane. The frame counts as lost. */
	if (!lane->admitted || lane->served_context != be64_to_cpu(request->context))
		return false;
	if (!is_probe &&
	    be64_to_cpu(request->sequence) - be64_to_cpu(request->floor) >= UETH_SPAN) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
		return false;
	}

	lane->signal = ueth_signal_worse(lane->signal, *ueth_frame_signal(skb));
	if (lane->served_era == be32_to_cpu(request->era))
		kept = receiver_take_frame(&arrival, skb);
	else if (!is_probe)
		receiver_note_duplicate(&arrival);
	if (arrival.wants_ack || arrival.marked)
		receiver_send_maps(&arrival, padded);

	if (is_probe && lane->receiver)
		ueth_receiver_expire(turn);
	return kept;
}
