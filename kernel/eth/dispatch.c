// SPDX-License-Identifier: GPL-2.0-only
/* Passing a checked frame, by its type, to the handshake, a ping, a sender or a receiver. */

#include "admit.h"
#include "dispatch.h"
#include "handshake.h"
#include "lane.h"
#include "ping.h"
#include "receiver.h"
#include "sender.h"
#include "stats.h"

static bool is_request(const struct sk_buff *skb)
{
	return ueth_header(skb)->type == UETH_REQUEST || ueth_header(skb)->type == UETH_PROBE;
}

/* Fails with -ENOMEM, or with another errno if we have no state for the frame. */
static struct ueth_lane *dispatch_find_lane(struct ueth_endpoint *endpoint,
					    const struct sk_buff *skb)
{
	const struct ueth_header *header = ueth_header(skb);
	struct ueth_peer *peer = ueth_endpoint_peer(endpoint, be16_to_cpu(header->source));

	if (!peer || peer->route.vpod != be32_to_cpu(header->vpod))
		return ERR_PTR(-ENOENT);
	if (is_request(skb))
		return ueth_admit(peer, skb);
	return ueth_peer_lane(peer, header->type == UETH_ACK ? header->lane : 0) ?:
	       ERR_PTR(-ENOENT);
}

/* Returns whether the receiver has taken over @skb. */
static bool dispatch_to_lane(struct ueth_turn *turn, unsigned int port, struct sk_buff *skb)
{
	turn->lane->counters[UALINK_CNT_RX_FRAMES]++;
	turn->lane->counters[UALINK_CNT_RX_BYTES] += ETH_HLEN + skb->len;

	switch (ueth_header(skb)->type) {
	case UETH_REQUEST:
	case UETH_PROBE:
		return ueth_receiver_request(turn, port, skb);
	case UETH_ACK:
		ueth_sender_ack(turn, port, skb);
		break;
	case UETH_IMPORT_REPLY:
		ueth_handshake_rx_reply(turn, port, skb);
		break;
	case UETH_RESET:
		ueth_handshake_rx_reset(turn, skb);
		break;
	}
	return false;
}

static void dispatch_refuse(struct ueth_endpoint *endpoint, unsigned int port,
			    const struct sk_buff *skb, long err)
{
	if (err == -ENOMEM) {
		ueth_count_refusal(endpoint, port, UALINK_CNT_NO_MEMORY);
		return;
	}
	ueth_count_refusal(endpoint, port, UALINK_CNT_RX_BAD_CONTEXT);
	if (is_request(skb))
		ueth_handshake_send_reset(endpoint, port, skb);
}

/* Returns whether @skb was taken over. Bottom halves must be off. */
bool ueth_dispatch(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	u8 type = ueth_header(skb)->type;
	struct ueth_lane *lane;
	struct ueth_turn turn;
	bool dead, kept;

	if (type == UETH_IMPORT) {
		ueth_handshake_rx_import(endpoint, port, skb);
		return false;
	}
	if (ueth_is_ping(skb)) {
		ueth_ping_answer(endpoint, port, skb);
		return false;
	}
	if (type == UETH_RESET && ueth_ping_answered(endpoint, port, skb))
		return false;

	lane = dispatch_find_lane(endpoint, skb);
	if (IS_ERR(lane)) {
		dispatch_refuse(endpoint, port, skb, PTR_ERR(lane));
		return false;
	}

	ueth_turn_begin(&turn, lane);
	dead = lane->dead;
	kept = !dead && dispatch_to_lane(&turn, port, skb);
	ueth_lane_end_turn(&turn);

	if (dead)
		dispatch_refuse(endpoint, port, skb, -ENOENT);
	else if (type == UETH_IMPORT_REPLY || type == UETH_RESET)
		ueth_peer_follow_context(lane->peer);
	return kept;
}
