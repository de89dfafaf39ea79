// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each path's MTU. A request cannot be split once it has a sequence number, so a path gets
 * only frames that it is known to carry, and at first those of the smallest MTU.
 *
 * Every ACK tells the limit of the peer's port. The switch between tells nothing, so the
 * sender tries padded probes, and the target pads its ACKs to match. The length of such an
 * ACK has passed both ways. If long frames keep getting lost, the search starts again.
 */

#include "mtu.h"
#include "sender.h"

#define LOSSES_UNTIL_SEARCH	4
/* A switch that is too small keeps dropping the probes, so they become rare. */
#define MAX_PROBE_INTERVAL	(2 * NSEC_PER_SEC)
#define QUICK_PROBES		6

/* The usual MTUs below that of jumbo frames. */
static const unsigned int common_mtus[UETH_MTU_PROBES - 1] = { 4096, ETH_DATA_LEN };

static struct ueth_mtu *mtu_at(const struct ueth_turn *turn, unsigned int port)
{
	return &turn->lane->sender->paths[port].mtu;
}

static void mtu_set_limit(struct ueth_turn *turn, unsigned int port, unsigned int limit)
{
	WRITE_ONCE(turn->peer->path_limit[port], limit);
	mtu_at(turn, port)->probes = 0;
	mtu_at(turn, port)->probe_at = turn->now + ueth_sender_timeout(turn, 0);
}

/* What the ports at both ends allow. */
unsigned int ueth_mtu_ceiling(const struct ueth_turn *turn, unsigned int port)
{
	return min_not_zero(READ_ONCE(turn->endpoint->port_limit[port]),
			    mtu_at(turn, port)->peer_limit);
}

/* What the path is known to carry. */
unsigned int ueth_mtu_limit(const struct ueth_turn *turn, unsigned int port)
{
	unsigned int learned = READ_ONCE(turn->peer->path_limit[port]);

	return max(min(learned, ueth_mtu_ceiling(turn, port)), ueth_body_limit(UETH_MIN_MTU));
}

/* Fills in the @lengths of the probes that the caller must send now, and returns their number. */
unsigned int ueth_mtu_probes_due(struct ueth_turn *turn, unsigned int port, unsigned int *lengths)
{
	unsigned int limit = ueth_mtu_limit(turn, port), ceiling = ueth_mtu_ceiling(turn, port);
	struct ueth_mtu *mtu = mtu_at(turn, port);
	unsigned int count = 0, i;

	if (limit >= ceiling || turn->now < mtu->probe_at)
		return 0;

	lengths[count++] = ceiling;
	for (i = 0; i < ARRAY_SIZE(common_mtus) && mtu->probes; i++) {
		unsigned int length = ueth_body_limit(common_mtus[i]);

		if (length > limit && length < ceiling)
			lengths[count++] = length;
	}
	if (mtu->probes < QUICK_PROBES)
		mtu->probe_at = turn->now + ueth_sender_timeout(turn, 2 * ++mtu->probes);
	else
		mtu->probe_at = turn->now + MAX_PROBE_INTERVAL;
	return count;
}

/* Handles an ACK. @length is zero unless it is as long as the frame that it answers. */
void ueth_mtu_answered(struct ueth_turn *turn, unsigned int port, unsigned int peer_limit,
		       unsigned int length)
{
	unsigned int learned = READ_ONCE(turn->peer->path_limit[port]);

	peer_limit = ALIGN_DOWN(peer_limit, UETH_ALIGN);
	mtu_at(turn, port)->peer_limit = peer_limit;
	if (peer_limit < learned)
		mtu_set_limit(turn, port, peer_limit);
	else if (length > max(learned, ueth_body_limit(UETH_MIN_MTU)))
		mtu_set_limit(turn, port, length);
}

void ueth_mtu_delivered(struct ueth_turn *turn, unsigned int port, unsigned int length)
{
	struct ueth_mtu *mtu = mtu_at(turn, port);

	if (length >= mtu->lost_length)
		mtu->losses = 0;
}

void ueth_mtu_lost(struct ueth_turn *turn, unsigned int port, unsigned int length)
{
	struct ueth_mtu *mtu = mtu_at(turn, port);

	if (length <= ueth_body_limit(UETH_MIN_MTU) || length > ueth_mtu_limit(turn, port))
		return;
	if (!mtu->losses || length < mtu->lost_length)
		mtu->lost_length = length;
	if (++mtu->losses < LOSSES_UNTIL_SEARCH)
		return;
	mtu->losses = 0;
	mtu_set_limit(turn, port, 0);
}
