/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The frames between ualink_eth and a switch's reduction engine.
 * Documentation/operate/reduction.md describes the exchange.
 */
#ifndef _UAPI_LINUX_UALINK_ENGINE_H
#define _UAPI_LINUX_UALINK_ENGINE_H

#include <linux/types.h>

/* An engine's accelerator ID. Its MAC address has this as its plane too. */
#define UALINK_ENGINE_ID	0xffff
#define UALINK_ENGINE_ADDRESS	0x0255ffffffffULL
#define UALINK_ENGINE_VERSION	2
#define UALINK_ENGINE_MAX_CHUNK	8192

enum ualink_engine_type {
	/* To the engine. */
	UALINK_ENGINE_QUERY = 16,
	UALINK_ENGINE_CONTRIBUTION,
	UALINK_ENGINE_POLL,		/* a contribution without its data */
	/* From it. */
	UALINK_ENGINE_OFFER,		/* answers a query */
	UALINK_ENGINE_RESULT,
	UALINK_ENGINE_WAITING,		/* it has this rank's chunk, and lacks another's */
	UALINK_ENGINE_MISSING,		/* it lacks this rank's */
	UALINK_ENGINE_FULL,		/* the vPod's slots are all in use */
	UALINK_ENGINE_REFUSED,		/* it has moved on, or the ranks disagree */
};

/* The transport's header, of whose fields these frames use only some. The rest is zero. */
struct ualink_engine_header {
	__be32 esun;
	__u8 version;
	__u8 type;
	__u8 reserved[2];
	__be16 length;			/* of the body; a multiple of 8 */
	__be16 source;
	__be16 destination;
	__be32 vpod;
	__u8 reserved2[16];
} __attribute__((packed));

/*
 * The body of a query and of an offer. An offer is followed by zeros up to the
 * size of a result of @chunk bytes, so it arrives only where such results do.
 */
struct ualink_engine_offer {
	__be16 position;		/* the switch's */
	__be16 slots;
	__be16 chunk;
	__be16 reserved;
};

/* The body of the others. In a contribution and a result, the data follows. */
struct ualink_engine_chunk {
	__be64 group;
	__be64 sequence;
	__be32 index;			/* of the chunk in the call's data */
	__be16 stream;			/* the chunks of one stream take turns in one slot */
	__be16 length;			/* of the data, without its padding */
	__be16 rank;
	__be16 ranks;
	__u8 type;			/* enum ualink_datatype */
	__u8 op;			/* enum ualink_reduction */
	__be16 reserved;
} __attribute__((packed));

#endif /* _UAPI_LINUX_UALINK_ENGINE_H */
