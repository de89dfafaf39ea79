/* SPDX-License-Identifier: GPL-2.0-only */
/* The requests of a lane that have a sequence number and no outcome yet. */
#ifndef _UALINK_ETH_FLIGHT_H
#define _UALINK_ETH_FLIGHT_H

#include "pack.h"

struct ueth_flight {
	struct ueth_pack pack;
	u64 stamp;			/* of its latest transmission */
	u16 after;			/* the distance back to the flight that it must follow */
	u8 port;			/* of its latest transmission */
	bool restamped;			/* @stamp is not that of the first */
};

/* The flights of UETH_BLOCK aligned sequence numbers. The last three maps do not overlap. */
struct ueth_block {
	u64 open;			/* has no outcome */
	u64 missed;			/* a later frame was answered; it may yet arrive */
	u64 lost;			/* must be sent again */
	u64 buffered;			/* waits at the target for an earlier one */
	u64 low;			/* all its packs lie within [@low, @high) */
	u64 high;
	struct ueth_flight flights[UETH_BLOCK];
};

struct ueth_flights {
	u64 floor;			/* the lowest that is open, or else @next */
	u64 next;
	u32 bytes;			/* of those that are open, but neither lost nor buffered */
	u32 transactions;		/* of those that are open */
	struct ueth_block *blocks[UETH_RING_BLOCKS];
};

static inline struct ueth_block *ueth_block_at(const struct ueth_flights *flights, u64 sequence)
{
	return flights->blocks[ueth_ring_index(sequence)];
}

static inline struct ueth_flight *ueth_flight_at(const struct ueth_flights *flights, u64 sequence)
{
	return &ueth_block_at(flights, sequence)->flights[sequence % UETH_BLOCK];
}

/* Whether the block that begins at @start can have open flights. */
static inline bool ueth_block_in_use(const struct ueth_flights *flights, u64 start)
{
	u64 first = ueth_block_start(flights->floor);

	return flights->floor != flights->next && start - first < flights->next - first;
}

static inline bool ueth_flight_is_open(const struct ueth_flights *flights, u64 sequence)
{
	return sequence - flights->floor < flights->next - flights->floor &&
	       (ueth_block_at(flights, sequence)->open & ueth_block_bit(sequence));
}

/* The flights of the block that count in &ueth_flights.bytes. */
static inline u64 ueth_block_flying(const struct ueth_block *block)
{
	return block->open & ~block->lost & ~block->buffered;
}

struct ueth_flight *ueth_flights_reserve(struct ueth_flights *flights);
void ueth_flights_open(struct ueth_flights *flights);
void ueth_flights_land(struct ueth_flights *flights, u64 sequence);
void ueth_flights_relaunch(struct ueth_flights *flights, u64 sequence);
void ueth_flights_close(struct ueth_flights *flights, u64 sequence);
bool ueth_flights_raise_floor(struct ueth_flights *flights);
bool ueth_flights_first_lost(const struct ueth_flights *flights, u64 *sequence);
void ueth_flights_clear(struct ueth_flights *flights);
unsigned int ueth_flights_memory(const struct ueth_flights *flights);

#endif /* _UALINK_ETH_FLIGHT_H */
