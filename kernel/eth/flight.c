// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sender's record of its open requests. It is a ring of blocks, each allocated when its
 * first sequence number is used, so that memory follows the window.
 */

#include <linux/slab.h>

#include "flight.h"

/* Returns the flight of the next sequence number, for the caller to fill its pack; or NULL. */
struct ueth_flight *ueth_flights_reserve(struct ueth_flights *flights)
{
	struct ueth_block **block = &flights->blocks[ueth_ring_index(flights->next)];

	if (!*block) {
		*block = kmalloc(sizeof(**block), GFP_ATOMIC | __GFP_NOWARN);
		if (!*block)
			return NULL;
		memset(*block, 0, offsetof(struct ueth_block, flights));
		(*block)->low = U64_MAX;
	}
	return ueth_flight_at(flights, flights->next);
}

/* The distance from the next flight back to the newest that it must follow, or zero if none. */
static u16 flights_find_predecessor(const struct ueth_flights *flights,
				    const struct ueth_pack *pack)
{
	u64 start, open;

	for (start = ueth_block_start(flights->next - 1); ueth_block_in_use(flights, start);
	     start -= UETH_BLOCK) {
		const struct ueth_block *block = ueth_block_at(flights, start);

		if (!pack->has_signal && (pack->low >= block->high || pack->high <= block->low))
			continue;
		for (open = block->open; open; open &= ~BIT_ULL(__fls(open)))
			if (ueth_pack_follows(pack, &block->flights[__fls(open)].pack))
				return flights->next - (start + __fls(open));
	}
	return 0;
}

/* Gives the reserved flight its sequence number. */
void ueth_flights_open(struct ueth_flights *flights)
{
	struct ueth_flight *flight = ueth_flight_at(flights, flights->next);
	struct ueth_block *block = ueth_block_at(flights, flights->next);

	flight->after = flights_find_predecessor(flights, &flight->pack);
	flight->restamped = false;
	block->low = min(block->low, flight->pack.low);
	block->high = max(block->high, flight->pack.high);
	block->open |= ueth_block_bit(flights->next++);
	flights->bytes += ueth_pack_cost(&flight->pack);
	flights->transactions += flight->pack.count;
}

/* Takes an open flight off the wire and out of the last three maps. The caller puts it in one. */
void ueth_flights_land(struct ueth_flights *flights, u64 sequence)
{
	struct ueth_block *block = ueth_block_at(flights, sequence);
	u64 bit = ueth_block_bit(sequence);

	if (ueth_block_flying(block) & bit)
		flights->bytes -= ueth_pack_cost(&ueth_flight_at(flights, sequence)->pack);
	block->missed &= ~bit;
	block->lost &= ~bit;
	block->buffered &= ~bit;
}

/* A lost or buffered flight is on the wire again. The caller gives it a new stamp. */
void ueth_flights_relaunch(struct ueth_flights *flights, u64 sequence)
{
	struct ueth_flight *flight = ueth_flight_at(flights, sequence);

	ueth_flights_land(flights, sequence);
	flights->bytes += ueth_pack_cost(&flight->pack);
	flight->restamped = true;
}

void ueth_flights_close(struct ueth_flights *flights, u64 sequence)
{
	ueth_flights_land(flights, sequence);
	ueth_block_at(flights, sequence)->open &= ~ueth_block_bit(sequence);
	flights->transactions -= ueth_flight_at(flights, sequence)->pack.count;
}

/* Returns whether it rose. */
bool ueth_flights_raise_floor(struct ueth_flights *flights)
{
	u64 before = flights->floor;

	while (flights->floor != flights->next) {
		struct ueth_block **block = &flights->blocks[ueth_ring_index(flights->floor)];
		u64 start = ueth_block_start(flights->floor);

		if ((*block)->open) {
			flights->floor = start + __ffs((*block)->open);
			break;
		}
		if (flights->next - start < UETH_BLOCK) {
			flights->floor = flights->next;
			break;
		}
		kfree(*block);
		*block = NULL;
		flights->floor = start + UETH_BLOCK;
	}
	return flights->floor != before;
}

bool ueth_flights_first_lost(const struct ueth_flights *flights, u64 *sequence)
{
	u64 start;

	for (start = ueth_block_start(flights->floor); ueth_block_in_use(flights, start);
	     start += UETH_BLOCK) {
		if (ueth_block_at(flights, start)->lost) {
			*sequence = start + __ffs(ueth_block_at(flights, start)->lost);
			return true;
		}
	}
	return false;
}

/* Forgets every flight, and frees all memory. */
void ueth_flights_clear(struct ueth_flights *flights)
{
	u64 next = flights->next;
	unsigned int index;

	for (index = 0; index < UETH_RING_BLOCKS; index++)
		kfree(flights->blocks[index]);
	*flights = (struct ueth_flights) { .floor = next, .next = next };
}

unsigned int ueth_flights_memory(const struct ueth_flights *flights)
{
	unsigned int index, blocks = 0;

	for (index = 0; index < UETH_RING_BLOCKS; index++)
		blocks += !!flights->blocks[index];
	return blocks * kmalloc_size_roundup(sizeof(struct ueth_block));
}
