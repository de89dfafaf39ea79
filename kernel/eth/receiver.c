// SPDX-License-Identifier: GPL-2.0-only
/*
 * The target's side of the reliable transport: running each request exactly once.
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

/* The credit, in requests, that is divided among all peers that an accelerator is serving. */
#define CREDIT_POOL 4096

struct ueth_slot {
	struct sk_buff *request;	/* while it waits for its predecessor */
	struct ueth_result *result;
};

/* The state for serving a peer's requests; freed when the peer is idle. */
struct ueth_receiver {
	/* As in an ACK: bit n is the request with sequence number peer->floor + n. */
	u64 ran;
	u64 kept;			/* its slot has a result or a waiting request */
	u32 active_at;
	struct ueth_slot slots[UETH_SPAN];
};

static struct ueth_slot *slot_at(struct ueth_peer *peer, unsigned int bit)
{
	return &peer->receiver->slots[(peer->floor + bit) % UETH_SPAN];
}

static unsigned int receiver_credit(const struct ueth_endpoint *endpoint)
{
	return clamp(CREDIT_POOL / (atomic_read(&endpoint->receivers) ?: 1), UETH_MIN_CREDIT,
		     UETH_SPAN);
}

/* Forgets the @count requests from the floor on; those that have not run never will. */
static void receiver_raise_floor(struct ueth_peer *peer, u64 count)
{
	struct ueth_receiver *receiver = peer->receiver;
	bool all = count >= UETH_SPAN;
	u64 bits;

	if (receiver) {
		bits = all ? receiver->kept : receiver->kept & (BIT_ULL(count) - 1);
		for (; bits; bits &= bits - 1) {
			struct ueth_slot *slot = slot_at(peer, __ffs(bits));

			kfree_skb(slot->request);
			kfree(slot->result);
			*slot = (struct ueth_slot) {};
		}
		receiver->ran = all ? 0 : receiver->ran >> count;
		receiver->kept = all ? 0 : receiver->kept >> count;
	}
	peer->floor += count;
}

/* Raises the floor past every request that it forgets, so that none of them can run again. */
void ueth_receiver_free(struct ueth_peer *peer)
{
	if (!peer->receiver)
		return;
	receiver_raise_floor(peer, fls64(peer->receiver->ran | peer->receiver->kept));
	kfree(peer->receiver);
	peer->receiver = NULL;
	atomic_dec(&peer->endpoint->receivers);
}

void ueth_receiver_expire(struct ueth_turn *turn)
{
	struct ueth_receiver *receiver = turn->peer->receiver;
	u32 wait = receiver->ran | receiver->kept ? UETH_LINGER_TIME : UETH_IDLE_TIME;

	if (turn->now - receiver->active_at >= wait)
		ueth_receiver_free(turn->peer);
	else
		ueth_turn_wake_at(turn, receiver->active_at + wait);
}

unsigned int ueth_receiver_memory(const struct ueth_receiver *receiver)
{
	unsigned int bytes = kmalloc_size_roundup(sizeof(*receiver));
	const struct ueth_slot *slot;

	for (slot = receiver->slots; slot < receiver->slots + UETH_SPAN; slot++) {
		if (slot->request)
			bytes += slot->request->truesize;
		if (slot->result)
			bytes += kmalloc_size_roundup(sizeof(*slot->result) + slot->result->length);
	}
	return bytes;
}

/* The received frame that is being handled, and that ACKs will answer. */
struct arrival {
	struct ueth_turn *turn;
	__be64 context;
	__be32 stamp;
	unsigned int port;
	bool wants_ack;			/* an up-to-date ACK is still owed */
};

static void receiver_send_ack(struct arrival *arrival, const struct ueth_result *result,
			      u64 sequence)
{
	struct ueth_turn *turn = arrival->turn;
	struct ueth_receiver *receiver = turn->peer->receiver;
	struct ueth_ack *ack;
	struct sk_buff *skb;

	arrival->wants_ack = false;
	skb = ueth_turn_frame(turn, arrival->port, UETH_ACK,
			      sizeof(*ack) + (result ? result->length : 0));
	if (!skb)
		return;

	ack = ueth_body(skb);
	ack->context = arrival->context;
	ack->base = cpu_to_be64(turn->peer->floor);
	ack->ran = cpu_to_be64(receiver ? receiver->ran : 0);
	ack->kept = cpu_to_be64(receiver ? receiver->kept : 0);
	ack->stamp = arrival->stamp;
	ack->credit = cpu_to_be16(receiver_credit(turn->endpoint));
	ack->count = cpu_to_be16(result ? result->count : 0);
	ack->sequence = cpu_to_be64(sequence);
	if (result)
		ualink_copy_out(ack->result, result->data, result->length);
}

/* Whether all requests that this one must wait for (see its "after" field) have run. */
static bool receiver_may_run(const struct ueth_receiver *receiver, unsigned int bit,
			     const struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	unsigned int after = be16_to_cpu(request->after);

	return !after || after > bit || !(~receiver->ran & GENMASK_ULL(bit - after, 0));
}

/* Runs a request. Its slot has a result allocated, which is kept only if the sender needs it. */
static void receiver_run_request(struct arrival *arrival, unsigned int bit,
				 const struct sk_buff *skb)
{
	struct ueth_peer *peer = arrival->turn->peer;
	struct ueth_slot *slot = slot_at(peer, bit);

	peer->receiver->ran |= BIT_ULL(bit);
	if (ueth_transactions_run(arrival->turn, arrival->port, skb, slot->result)) {
		receiver_send_ack(arrival, slot->result, peer->floor + bit);
		return;
	}
	kfree(slot->result);
	slot->result = NULL;
	peer->receiver->kept &= ~BIT_ULL(bit);
}

/* A request waits only for lower numbers, so one pass upwards finds all that can run. */
static void receiver_run_waiting(struct arrival *arrival)
{
	struct ueth_peer *peer = arrival->turn->peer;
	u64 waiting = peer->receiver->kept & ~peer->receiver->ran;

	for (; waiting; waiting &= waiting - 1) {
		unsigned int bit = __ffs(waiting);
		struct ueth_slot *slot = slot_at(peer, bit);

		if (!receiver_may_run(peer->receiver, bit, slot->request))
			continue;
		arrival->wants_ack = true;
		receiver_run_request(arrival, bit, slot->request);
		consume_skb(slot->request);
		slot->request = NULL;
	}
}

static bool receiver_start(struct ueth_turn *turn)
{
	struct ueth_peer *peer = turn->peer;

	peer->receiver = kzalloc(sizeof(*peer->receiver), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer->receiver)
		return false;
	atomic_inc(&turn->endpoint->receivers);
	ueth_turn_wake_at(turn, turn->now + UETH_IDLE_TIME);
	return true;
}

/* Returns whether the request has to wait, and so is kept. */
static bool receiver_new_request(struct arrival *arrival, unsigned int bit, struct sk_buff *skb)
{
	struct ueth_turn *turn = arrival->turn;
	struct ueth_receiver *receiver = turn->peer->receiver;
	struct ueth_result *result;

	if (bit >= receiver_credit(turn->endpoint)) {
		ueth_count_refusal(turn->endpoint, arrival->port, UALINK_CNT_RX_NO_CREDIT);
		arrival->wants_ack = true;
		return false;
	}
	result = ueth_transactions_prepare(skb);
	if (IS_ERR(result)) {
		ueth_count_refusal(turn->endpoint, arrival->port,
				   PTR_ERR(result) == -ENOMEM ? UALINK_CNT_NO_MEMORY :
							 UALINK_CNT_RX_MALFORMED);
		return false;
	}

	/* A later request overtook this one, so its ACK did not cover this one. Send another. */
	if ((receiver->ran | receiver->kept) >> bit) {
		ueth_turn_count(turn, arrival->port, UALINK_CNT_RX_REORDERED);
		arrival->wants_ack = true;
	}

	slot_at(turn->peer, bit)->result = result;
	receiver->kept |= BIT_ULL(bit);
	if (receiver_may_run(receiver, bit, skb)) {
		receiver_run_request(arrival, bit, skb);
		return false;
	}
	skb_orphan(skb);
	slot_at(turn->peer, bit)->request = skb;
	return true;
}

static void receiver_duplicate(struct arrival *arrival, u64 bit)
{
	struct ueth_peer *peer = arrival->turn->peer;

	ueth_turn_count(arrival->turn, arrival->port, UALINK_CNT_RX_DUPLICATES);
	arrival->wants_ack = true;
	if (bit < UETH_SPAN && (peer->receiver->ran & peer->receiver->kept & BIT_ULL(bit)))
		receiver_send_ack(arrival, slot_at(peer, bit)->result, peer->floor + bit);
}

static bool receiver_take_request(struct arrival *arrival, u64 sequence, struct sk_buff *skb)
{
	struct ueth_turn *turn = arrival->turn;
	struct ueth_peer *peer = turn->peer;
	u64 bit = sequence - peer->floor;

	/* Our floor is at least the frame's, so the subtraction wrapped: this is an old request. */
	if (bit >= UETH_SPAN) {
		receiver_duplicate(arrival, bit);
		return false;
	}
	if (!peer->receiver && !receiver_start(turn)) {
		ueth_count_refusal(turn->endpoint, arrival->port, UALINK_CNT_NO_MEMORY);
		return false;
	}

	peer->receiver->active_at = turn->now;
	if (!((peer->receiver->ran | peer->receiver->kept) & BIT_ULL(bit)))
		return receiver_new_request(arrival, bit, skb);
	receiver_duplicate(arrival, bit);
	return false;
}

/* Takes a request or a probe of the granted context. Returns whether it took over @skb. */
bool ueth_receiver_request(struct ueth_turn *turn, unsigned int port, struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	struct arrival arrival = {
		.turn = turn,
		.context = request->context,
		.stamp = request->stamp,
		.port = port,
		.wants_ack = ueth_header(skb)->flags & UETH_ACK_NOW,
	};
	bool is_probe = ueth_header(skb)->type == UETH_PROBE, kept = false;
	u64 floor = be64_to_cpu(request->floor), sequence = be64_to_cpu(request->sequence);
	struct ueth_peer *peer = turn->peer;

	if (!is_probe && sequence - floor >= UETH_SPAN) {
		ueth_count_refusal(turn->endpoint, port, UALINK_CNT_RX_MALFORMED);
		return false;
	}

	if (ueth_seq_before(peer->floor, floor))
		receiver_raise_floor(peer, floor - peer->floor);
	if (!is_probe)
		kept = receiver_take_request(&arrival, sequence, skb);
	if (peer->receiver)
		receiver_run_waiting(&arrival);
	if (arrival.wants_ack)
		receiver_send_ack(&arrival, NULL, 0);

	if (is_probe && peer->receiver)
		ueth_receiver_expire(turn);
	return kept;
}
