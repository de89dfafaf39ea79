// SPDX-License-Identifier: GPL-2.0-only
/* The last step of every outgoing frame: its CRC or encryption, then the device. */

#include "key.h"
#include "trace.h"
#include "tx.h"

/* Adds the CRC, or encrypts. Returns the reason not to send the frame, or zero. */
static enum ualink_counter tx_add_crc_or_encrypt(struct ueth_endpoint *endpoint,
						 struct sk_buff *skb)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	struct ueth_header *header = ueth_header(skb);
	struct ueth_key *key;

	if (!config->encrypted && !ueth_is_encrypted(skb)) {
		ueth_frame_add_crc(skb);
		return 0;
	}

	/*
	 * Drop a frame that was built before a change of vPod: it must leave neither plain
	 * nor under the new vPod's key.
	 */
	header->key_slot = ualink_config_send_slot(config);
	key = ueth_key_in_slot(endpoint, config, header->key_slot);
	if (!key || !ueth_is_encrypted(skb) || be32_to_cpu(header->vpod) != config->vpod ||
	    be16_to_cpu(header->source) != config->id)
		return UALINK_CNT_TX_NO_KEY;
	/* Rare, and only in a timer, since received frames wait for the worker then. */
	if (!ualink_gcm_usable())
		return UALINK_CNT_TX_DROPPED;
	return ueth_key_encrypt(key, skb) ? UALINK_CNT_NO_MEMORY : 0;
}

/* An import never asks, so that it reaches a member whose driver has become an older one. */
static void tx_ask_for_signal(struct ueth_endpoint *endpoint, struct ueth_header *header)
{
	if (header->type >= UETH_REQUEST && header->type <= UETH_RESET &&
	    test_bit(be16_to_cpu(header->destination), endpoint->takes_signals))
		header->esun |= cpu_to_be32(UETH_ESUN_WANTS_SIGNAL);
}

/* Makes a frame ready for the device, or counts and frees it and returns false. */
static bool tx_seal(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	enum ualink_counter reason;

	trace_ualink_eth_send(port, skb);
	tx_ask_for_signal(endpoint, ueth_header(skb));
	reason = tx_add_crc_or_encrypt(endpoint, skb);
	if (reason) {
		ualink_count(endpoint->accel, port, reason, 1);
		kfree_skb(skb);
	}
	return !reason;
}

/* What goes to a device in one call: one frame, or several that the device will split. */
struct tx_packet {
	struct sk_buff *skb;
	unsigned int port;
	unsigned int frames;
	unsigned int bytes;
};

static void tx_flush(struct ueth_endpoint *endpoint, struct tx_packet *packet)
{
	if (!packet->skb)
		return;
	__skb_push(packet->skb, ETH_HLEN);
	if (endpoint->wire->transmit(endpoint, packet->port, packet->skb)) {
		ualink_count(endpoint->accel, packet->port, UALINK_CNT_TX_FRAMES, packet->frames);
		ualink_count(endpoint->accel, packet->port, UALINK_CNT_TX_BYTES, packet->bytes);
	} else {
		ualink_count(endpoint->accel, packet->port, UALINK_CNT_TX_DROPPED, packet->frames);
	}
}

static void tx_add(struct ueth_endpoint *endpoint, struct tx_packet *packet, unsigned int port,
		   struct sk_buff *skb)
{
	const struct ueth_wire_ops *wire = endpoint->wire;
	unsigned int bytes;

	if (!tx_seal(endpoint, port, skb))
		return;
	bytes = ETH_HLEN + skb->len;
	if (!packet->skb || packet->port != port || !wire->merge ||
	    !wire->merge(endpoint, port, packet->skb, skb)) {
		tx_flush(endpoint, packet);
		*packet = (struct tx_packet) { .skb = skb, .port = port };
	}
	packet->frames++;
	packet->bytes += bytes;
}

/**
 * ueth_tx_frame() - add a frame's CRC or encrypt it, and give it to the port's device
 * @endpoint: the accelerator's endpoint
 * @port: the port's index
 * @skb: a complete frame, which is consumed
 *
 * A frame that cannot be sent is counted and dropped.
 *
 * Context: Bottom halves must be off.
 */
void ueth_tx_frame(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	struct tx_packet packet = {};

	tx_add(endpoint, &packet, port, skb);
	tx_flush(endpoint, &packet);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_tx_frame);

/* The same for each frame of a list, on its ueth_frame_port(). Neighbours may leave together. */
void ueth_tx_frames(struct ueth_endpoint *endpoint, struct sk_buff_head *frames)
{
	struct tx_packet packet = {};
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(frames)))
		tx_add(endpoint, &packet, *ueth_frame_port(skb), skb);
	tx_flush(endpoint, &packet);
}

/* Allocates a reply to the checked frame @cause, on the same plane. Needs no peer. */
struct sk_buff *ueth_tx_alloc_reply(struct ueth_endpoint *endpoint, unsigned int port,
				    const struct sk_buff *cause, enum ueth_type type,
				    unsigned int length)
{
	const struct ueth_header *header = ueth_header(cause);
	const struct ueth_route route = {
		.vpod = be32_to_cpu(header->vpod),
		.source = be16_to_cpu(header->destination),
		.destination = be16_to_cpu(header->source),
		.encrypted = ueth_is_encrypted(cause),
	};
	struct sk_buff *skb;

	skb = ueth_frame_alloc(&route, ueth_address_plane(eth_hdr(cause)->h_dest), type, length);
	if (!skb)
		ualink_count(endpoint->accel, port, UALINK_CNT_NO_MEMORY, 1);
	return skb;
}
