/* SPDX-License-Identifier: GPL-2.0-only */
/* The wire format. Documentation/reference/transport.md describes every field. */
#ifndef _UALINK_ETH_FRAME_H
#define _UALINK_ETH_FRAME_H

#include <linux/bitfield.h>
#include <linux/if_ether.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>
#include <linux/ualink_provider.h>

#define UETH_ETHERTYPE		ETH_P_802_EX1
#define UETH_VERSION		2
#define UETH_LANES		8

#define UETH_ALIGN		8
#define UETH_MAX_BODY		8704
#define UETH_MAX_DATA		8192
#define UETH_MAX_TRANSACTIONS	128
#define UETH_CRC_LEN		4
#define UETH_TAG_LEN		16

/* The most sequence numbers that a lane uses at once, from its floor on. */
#define UETH_SPAN		1024
/* An ACK has one struct ueth_map for each aligned block of this many sequence numbers. */
#define UETH_BLOCK		64
#define UETH_MAX_MAPS		(UETH_SPAN / UETH_BLOCK + 1)
/* Each side keeps its blocks in a ring, whose size divides the range of sequence numbers. */
#define UETH_RING_BLOCKS	(2 * UETH_SPAN / UETH_BLOCK)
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
#define UETH_ESUN_WANTS_SIGNAL	BIT(2)
#define UETH_ECN_CAPABLE	2
#define UETH_ECN_MARKED		3

/*
 * A switch tells of its queue in a signal, which is the data of CSIG's compact tag. It is outside
 * the CRC and the cipher's tag, so it is only advice. Zero stands for none.
 */
#define UETH_SIGNAL_TPID	0x88b6		/* IEEE's second local experimental EtherType */
#define UETH_SIGNAL_TYPE	GENMASK(15, 13)
#define UETH_SIGNAL_VALUE	GENMASK(11, 7)
#define UETH_SIGNAL_LOCATOR	GENMASK(6, 1)
#define UETH_SIGNAL_QUEUE	3		/* the type that gives the deepest queue */
#define UETH_SIGNAL_BAND	SZ_32K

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

/* The optional parts of the protocol that this driver has. It ignores other bits. */
#define UETH_FEATURE_SIGNALS	BIT(0)
#define UETH_FEATURES		UETH_FEATURE_SIGNALS

struct ueth_import {
	__be64 epoch;
	__be64 token;
	__be64 handle_hi;
	__be64 handle_lo;
	__be64 stamp;
	__be32 features;
	__be32 reserved;
} __packed;

struct ueth_import_reply {
	__be64 epoch;
	__be64 token;
	__be64 context;
	__be64 length;
	__be64 stamp;
	__be32 features;
	u8 status;
	u8 rights;
	__be16 reserved;
} __packed;

/* Also the body of a probe, which may be padded. */
struct ueth_request {
	__be64 context;
	__be64 floor;
	__be64 sequence;
	__be64 stamp;
	__be32 era;
	__be16 after;
	u8 ping;
	u8 features;			/* only in a ping */
} __packed;

enum ueth_kind {
	UETH_WINDOW = 1,
	UETH_READ,
	UETH_WRITE,
	UETH_ATOMIC,
	UETH_FETCH_ATOMIC,
	UETH_SKIP,
	UETH_SIGNAL,
};

struct ueth_record {
	u8 kind;
	u8 atomic_op;
	__be16 length;
	__be32 reserved;
	__be64 address;
	u8 payload[];
} __packed;

/* What follows the record of an atomic. Only a signal has all of it. */
struct ueth_operands {
	__le64 operand;
	__le64 compare;
	__be64 store_end;
} __packed;

struct ueth_map {
	__be64 ran;
	__be64 kept;
} __packed;

/* After the maps comes a result, or padding. */
struct ueth_ack {
	__be64 context;
	__be64 base;
	__be64 sequence;
	__be64 stamp;
	__be16 credit;
	__be16 limit;
	u8 count;
	u8 nr_maps;
	__be16 signal;
	struct ueth_map maps[];
} __packed;

static_assert(sizeof(struct ueth_header) + sizeof(struct ueth_import_reply) <= UETH_LINEAR_LEN);

struct ueth_reset {
	__be64 context;
} __packed;

/* The longer RESET that answers a ping with UETH_FEATURE_SIGNALS. */
struct ueth_ping_answer {
	struct ueth_reset reset;
	__be16 signal;
	u8 reserved[6];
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
	case UETH_SIGNAL:
		return sizeof(struct ueth_operands);
	default:
		return 0;
	}
}

/* The bytes of data that a successful record of this kind adds to the result. */
static inline unsigned int ueth_answer_size(u8 kind, unsigned int length)
{
	return kind == UETH_READ || kind == UETH_FETCH_ATOMIC ? ALIGN(length, UETH_ALIGN) : 0;
}

/* The body of an ACK that has a result, and one map. */
static inline unsigned int ueth_result_size(unsigned int transactions, unsigned int answers)
{
	return sizeof(struct ueth_ack) + sizeof(struct ueth_map) +
	       ALIGN(transactions, UETH_ALIGN) + answers;
}

/* Clears the padding of @length bytes at @data; call it before copying them there. */
static inline void ueth_clear_padding(void *data, unsigned int length)
{
	if (length % UETH_ALIGN)
		put_unaligned(0, (u64 *)(data + ALIGN_DOWN(length, UETH_ALIGN)));
}

/* Sequence numbers wrap, so only their differences mean anything. */
static inline bool ueth_seq_before(u64 a, u64 b)
{
	return (s64)(a - b) < 0;
}

static inline u64 ueth_block_start(u64 sequence)
{
	return ALIGN_DOWN(sequence, UETH_BLOCK);
}

static inline unsigned int ueth_ring_index(u64 sequence)
{
	return sequence / UETH_BLOCK % UETH_RING_BLOCKS;
}

/* A sequence number's bit in the bitmaps of its block. */
static inline u64 ueth_block_bit(u64 sequence)
{
	return BIT_ULL(sequence % UETH_BLOCK);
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

struct ueth_frame_cb {
	unsigned int port;
	u16 signal;
};

/* While a frame waits in one of our queues: the port that it came by, or will leave by. */
static inline unsigned int *ueth_frame_port(struct sk_buff *skb)
{
	return &((struct ueth_frame_cb *)skb->cb)->port;
}

/* The signal that a received frame came with. */
static inline u16 *ueth_frame_signal(const struct sk_buff *skb)
{
	return &((struct ueth_frame_cb *)skb->cb)->signal;
}

/* The queue was at least this deep. A signal of another type says nothing. */
static inline u32 ueth_signal_bytes(u16 signal)
{
	if (FIELD_GET(UETH_SIGNAL_TYPE, signal) != UETH_SIGNAL_QUEUE)
		return 0;
	return FIELD_GET(UETH_SIGNAL_VALUE, signal) * UETH_SIGNAL_BAND;
}

static inline u16 ueth_signal_worse(u16 a, u16 b)
{
	return ueth_signal_bytes(b) > ueth_signal_bytes(a) ? b : a;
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
enum ualink_counter ueth_frame_verify_whole(const struct sk_buff *skb, bool can_decrypt);
enum ualink_counter ueth_frame_verify(const struct sk_buff *skb, bool can_decrypt);

#endif /* _UALINK_ETH_FRAME_H */
