// SPDX-License-Identifier: GPL-2.0-only
/* Making frames, and checking that one arrived whole. */

#include <linux/etherdevice.h>

#include "buffer.h"
#include "fragment.h"
#include "frame.h"

#define KNOWN_FLAGS (UETH_ACK_NOW | UETH_ENCRYPTED | UETH_ECN_ECHO)

static_assert((ETH_HLEN + sizeof(struct ueth_header)) % UETH_ALIGN == 0);

/**
 * ueth_frame_alloc() - allocate a frame, and write its headers
 * @route: its vPod, source, destination and lane
 * @plane: the plane of the port that will send it
 * @type: its type
 * @length: bytes of body, all of which the caller must write
 *
 * Context: Bottom halves must be off for a large frame.
 * Return: The frame, or NULL.
 */
struct sk_buff *ueth_frame_alloc(const struct ueth_route *route, u16 plane, enum ueth_type type,
				 unsigned int length)
{
	unsigned int size = sizeof(struct ueth_header) + length;
	struct sk_buff *skb;
	struct ethhdr *eth;

	skb = ueth_buffer_alloc(NET_SKB_PAD + ETH_HLEN + size + UETH_TAG_LEN);
	if (!skb)
		return NULL;
	skb_reserve(skb, NET_SKB_PAD);
	skb_reset_mac_header(skb);
	skb_reserve(skb, ETH_HLEN);
	skb_reset_network_header(skb);
	skb->protocol = htons(UETH_ETHERTYPE);

	eth = eth_hdr(skb);
	ueth_address(eth->h_dest, plane, route->destination);
	ueth_address(eth->h_source, plane, route->source);
	eth->h_proto = htons(UETH_ETHERTYPE);

	*(struct ueth_header *)__skb_put(skb, size) = (struct ueth_header) {
		.esun = cpu_to_be32(UETH_ESUN_FLOW_VALID | FIELD_PREP(UETH_ESUN_FLOW, route->lane) |
				    FIELD_PREP(UETH_ESUN_ECN, UETH_ECN_CAPABLE) | UETH_ESUN_TTL),
		.version = UETH_VERSION,
		.type = type,
		.flags = route->encrypted ? UETH_ENCRYPTED : 0,
		.lane = route->lane,
		.length = cpu_to_be16(length),
		.source = cpu_to_be16(route->source),
		.destination = cpu_to_be16(route->destination),
		.vpod = cpu_to_be32(route->vpod),
	};
	return skb;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_frame_alloc);

static u32 frame_crc(const struct sk_buff *skb)
{
	unsigned int start = offsetof(struct ueth_header, version);

	return ueth_frame_crc32c(skb, start,
				 sizeof(struct ueth_header) + ueth_body_length(skb) - start);
}

static bool frame_crc_fits(const struct sk_buff *skb)
{
	unsigned int offset = sizeof(struct ueth_header) + ueth_body_length(skb);
	u8 buffer[UETH_CRC_LEN];

	return get_unaligned_le32(skb_header_pointer(skb, offset, sizeof(buffer), buffer)) ==
	       frame_crc(skb);
}

/**
 * ueth_frame_add_crc() - append the CRC
 * @skb: a complete plain frame
 */
void ueth_frame_add_crc(struct sk_buff *skb)
{
	put_unaligned_le32(frame_crc(skb), __skb_put(skb, UETH_CRC_LEN));
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_frame_add_crc);

static bool length_fits_type(u8 type, unsigned int length)
{
	switch (type) {
	case UETH_IMPORT:
		return length == sizeof(struct ueth_import);
	case UETH_IMPORT_REPLY:
		return length == sizeof(struct ueth_import_reply);
	case UETH_REQUEST:
		return length > sizeof(struct ueth_request);
	case UETH_PROBE:
		return length >= sizeof(struct ueth_request);
	case UETH_ACK:
		return length >= sizeof(struct ueth_ack);
	default:
		return length == sizeof(struct ueth_reset) ||
		       length == sizeof(struct ueth_ping_answer);
	}
}

/* The part of ueth_frame_verify() that holds for any version and type: lengths and CRC. */
enum ualink_counter ueth_frame_verify_whole(const struct sk_buff *skb, bool can_decrypt)
{
	unsigned int length;

	if (skb->len < sizeof(struct ueth_header))
		return UALINK_CNT_RX_MALFORMED;
	if (ueth_is_encrypted(skb) && !can_decrypt)
		return UALINK_CNT_RX_UNSUPPORTED;

	length = ueth_body_length(skb);
	if (length > UETH_MAX_BODY || length % UETH_ALIGN ||
	    skb->len < sizeof(struct ueth_header) + length + ueth_trailer_length(skb))
		return UALINK_CNT_RX_MALFORMED;
	if (!ueth_is_encrypted(skb) && !frame_crc_fits(skb))
		return UALINK_CNT_RX_BAD_CRC;
	return 0;
}

/**
 * ueth_frame_verify() - check a frame's version, type, lengths and CRC
 * @skb: a frame whose first UETH_LINEAR_LEN bytes are linear
 * @can_decrypt: whether encrypted frames are acceptable
 *
 * The tag of an encrypted frame is checked later, by its key.
 *
 * Return: 0, or the counter of the reason to refuse the frame.
 */
enum ualink_counter ueth_frame_verify(const struct sk_buff *skb, bool can_decrypt)
{
	const struct ueth_header *header = ueth_header(skb);
	enum ualink_counter reason = ueth_frame_verify_whole(skb, can_decrypt);

	if (reason)
		return reason;
	if (header->version != UETH_VERSION || (header->flags & ~KNOWN_FLAGS) ||
	    header->type < UETH_IMPORT || header->type > UETH_RESET)
		return UALINK_CNT_RX_UNSUPPORTED;
	if (header->lane >= UETH_LANES)
		return UALINK_CNT_RX_MALFORMED;
	return length_fits_type(header->type, ueth_body_length(skb)) ? 0 : UALINK_CNT_RX_MALFORMED;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_frame_verify);
