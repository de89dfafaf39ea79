/* SPDX-License-Identifier: GPL-2.0-only */
/* The wire format. Documentation/reference/transport.md describes every field. */
#ifndef _UALINK_ETH_FRAME_H
#define _UALINK_ETH_FRAME_H

#include <linux/bitfield.h>
#include <linux/if_ether.h>
#include <linux/skbuff.h>
#include <linux/ualink_provider.h>

#define UETH_ETHERTYPE		ETH_P_802_EX1
#define UETH_VERSION		2
#define UETH_LANES		8

#define UETH_ALIGN		8
#define UETH_MAX_BODY		4608
#define UETH_MAX_DATA		4096
#define UETH_MAX_TRANSACTIONS	128
#define UETH_TRANSACTION_BYTES	256
#define UETH_CRC_LEN		4
#define UETH_TAG_LEN		16

/* The most sequence numbers in use at once, from the floor on. An ACK has a bit for each. */
#define UETH_SPAN		64
/* The least credit (requests from the floor on) that a target grants; assumed until an ACK. */
#define UETH_MIN_CREDIT		16

enum ueth_type {
	UETH_IMPORT = 1,
	UETH_IMPORT_REPLY,
	UETH_REQUEST,
	UETH_PROBE,
	UETH_ACK,
	UETH_RESET,
};

#define UETH_ACK_NOW	BIT(0)
#define UETH_ENCRYPTED	BIT(1)
#define UETH_ECN_ECHO	BIT(2)

/* The ESUN header stands where IP's would. udp.c translates between the two. */
#define UETH_ESUN_FLOW_VALID	BIT(29)
#define UETH_ESUN_CLASS		GENMASK(28, 26)
#define UETH_ESUN_ECN		GENMASK(25, 24)
#define UETH_ESUN_FLOW		GENMASK(23, 8)
#define UETH_ESUN_TTL		GENMASK(7, 4)
#define UETH_ECN_CAPABLE	2
#define UETH_ECN_MARKED		3

/* What IPv4 and UDP take beyond the ESUN header. */
#define UETH_UDP_EXTRA		24

/* Every version has this size, and the same CRC, so that an old frame is not taken for damage. */
struct ueth_header {
	__be32 esun;
	u8 version;
	u8 type;
	u8 flags;
#ifdef __LITTLE_ENDIAN_BITFIELD
	u8 key_slot:4, lane:4;
#else
	u8 lane:4, key_slot:4;
#endif
	__be16 length;
	__be16 source;
	__be16 destination;
	__be32 vpod;
	__be64 incarnation;
	__be64 counter;
} __packed;

/* The most in any case, so that neither encryption nor UDP changes what a port can carry. */
#define UETH_OVERHEAD (UETH_UDP_EXTRA + sizeof(struct ueth_header) + UETH_TAG_LEN)

/* A received frame has this much in its linear part: the header, and any body's fixed fields. */
#define UETH_LINEAR_LEN 128

struct ueth_import {
	__be64 epoch;
	__be64 token;
	__be64 handle_hi;
	__be64 handle_lo;
	__be32 stamp;
	__be32 reserved;
} __packed;

struct ueth_import_reply {
	__be64 epoch;
	__be64 token;
	__be64 context;
	__be64 length;
	__be32 stamp;
	u8 status;
	u8 rights;
	__be16 reserved;
} __packed;

/* Also the body of a probe. */
struct ueth_request {
	__be64 context;
	__be64 floor;
	__be64 sequence;
	__be32 stamp;
	__be16 after;
	u8 ping;
	u8 reserved;
} __packed;

enum ueth_kind {
	UETH_WINDOW = 1,
	UETH_READ,
	UETH_WRITE,
	UETH_ATOMIC,
	UETH_FETCH_ATOMIC,
	UETH_SKIP,
};

struct ueth_record {
	u8 kind;
	u8 atomic_op;
	__be16 length;
	__be32 reserved;
	__be64 address;
	u8 payload[];
} __packed;

struct ueth_ack {
	__be64 context;
	__be64 base;
	__be64 ran;
	__be64 kept;
	__be32 stamp;
	__be16 credit;
	__be16 count;
	__be64 sequence;
	u8 result[];
} __packed;

struct ueth_reset {
	__be64 context;
} __packed;

/* The bytes that follow a record of this kind in a request. */
static inline unsigned int ueth_payload_size(u8 kind, u8 atomic_op, unsigned int length)
{
	switch (kind) {
	case UETH_WINDOW:
		return sizeof(__be64);
	case UETH_WRITE:
		return ALIGN(length, UETH_ALIGN);
	case UETH_ATOMIC:
	case UETH_FETCH_ATOMIC:
		return (atomic_op == UALINK_ATOMIC_CSWAP ? 2 : 1) * sizeof(__le64);
	default:
		return 0;
	}
}

/* The bytes of data that a successful record of this kind adds to the result. */
static inline unsigned int ueth_answer_size(u8 kind, unsigned int length)
{
	return kind == UETH_READ || kind == UETH_FETCH_ATOMIC ? ALIGN(length, UETH_ALIGN) : 0;
}

static inline unsigned int ueth_result_size(unsigned int transactions, unsigned int answers)
{
	return ALIGN(transactions, UETH_ALIGN) + answers;
}

/* Clears the padding of @length bytes at @data; call it before copying them there. */
static inline void ueth_clear_padding(void *data, unsigned int length)
{
	if (length % UETH_ALIGN)
		put_unaligned(0, (u64 *)(data + ALIGN_DOWN(length, UETH_ALIGN)));
}

/* Sequence numbers and stamps wrap, so only their differences mean anything. */
static inline bool ueth_seq_before(u64 a, u64 b)
{
	return (s64)(a - b) < 0;
}

static inline bool ueth_time_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* The header fields that say who a frame is from and for. */
struct ueth_route {
	u32 vpod;
	u16 source;
	u16 destination;
	bool encrypted;
	u8 lane;
};

static inline struct ueth_route ueth_route_to(const struct ualink_config *config, u16 peer)
{
	return (struct ueth_route) {
		.vpod = config->vpod,
		.source = config->id,
		.destination = peer,
		.encrypted = config->encrypted,
	};
}

/* A frame's skb->data is its struct ueth_header, except while the device has it. */
static inline struct ueth_header *ueth_header(const struct sk_buff *skb)
{
	return (struct ueth_header *)skb->data;
}

static inline void *ueth_body(const struct sk_buff *skb)
{
	return ueth_header(skb) + 1;
}

static inline unsigned int ueth_body_length(const struct sk_buff *skb)
{
	return be16_to_cpu(ueth_header(skb)->length);
}

static inline bool ueth_is_encrypted(const struct sk_buff *skb)
{
	return ueth_header(skb)->flags & UETH_ENCRYPTED;
}

/* Whether a queue on the way has marked the frame for congestion. */
static inline bool ueth_is_marked(const struct sk_buff *skb)
{
	return FIELD_GET(UETH_ESUN_ECN, be32_to_cpu(ueth_header(skb)->esun)) == UETH_ECN_MARKED;
}

/* The bytes that follow the body. */
static inline unsigned int ueth_trailer_length(const struct sk_buff *skb)
{
	return ueth_is_encrypted(skb) ? UETH_TAG_LEN : UETH_CRC_LEN;
}

/* While a frame waits in one of our queues: the port that it came by, or will leave by. */
static inline unsigned int *ueth_frame_port(struct sk_buff *skb)
{
	return (unsigned int *)skb->cb;
}

static inline void ueth_frame_trim(struct sk_buff *skb, unsigned int length)
{
	ueth_header(skb)->length = cpu_to_be16(length);
	__skb_trim(skb, sizeof(struct ueth_header) + length);
}

#define UETH_ADDRESS_PREFIX 0x0255

static inline void ueth_address(u8 *address, u16 plane, u16 id)
{
	put_unaligned_be16(UETH_ADDRESS_PREFIX, address);
	put_unaligned_be16(plane, address + 2);
	put_unaligned_be16(id, address + 4);
}

static inline u16 ueth_address_plane(const u8 *address)
{
	return get_unaligned_be16(address + 2);
}

static inline u16 ueth_address_id(const u8 *address)
{
	return get_unaligned_be16(address + 4);
}

struct sk_buff *ueth_frame_alloc(const struct ueth_route *route, u16 plane, enum ueth_type type,
				 unsigned int length);
void ueth_frame_add_crc(struct sk_buff *skb);
enum ualink_counter ueth_frame_verify(const struct sk_buff *skb, bool can_decrypt);

#endif /* _UALINK_ETH_FRAME_H */
