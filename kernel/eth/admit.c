// SPDX-License-Identifier: GPL-2.0-only
/*
 * The target's one point of order between a peer's lanes.
 *
 * An operation that its sender gave up must not run after a later one, even in another
 * lane. So the sender starts a new era whenever it gives up frames, and every request names
 * its context and its era. Before the first request of a new context or era runs, every lane
 * is closed, under its lock. Each then comes here to be admitted again, and from then on
 * runs nothing older. At all other times a request takes only its own lane's lock.
 */

#include "admit.h"
#include "receiver.h"

static void close_lanes(struct ueth_peer *peer)
{
	unsigned int index;

	lockdep_assert_held(&peer->lock);
	for (index = 0; index < UETH_LANES; index++) {
		struct ueth_lane *lane = ueth_peer_lane(peer, index);

		if (!lane)
			continue;
		spin_lock(&lane->lock);
		WRITE_ONCE(lane->admitted, false);
		if (lane->served_context != peer->granted.context)
			ueth_receiver_free(lane);
		spin_unlock(&lane->lock);
	}
}

/* Whether the request's context is valid. First use makes an offered context the granted one. */
static bool admit_to_peer(struct ueth_peer *peer, const struct ueth_request *request)
{
	u64 context = be64_to_cpu(request->context);
	u32 era = be32_to_cpu(request->era);
	bool fresh, valid;

	spin_lock(&peer->lock);
	fresh = context && context == peer->offered.context;
	if (fresh) {
		peer->granted = peer->offered;
		peer->offered.context = 0;
	}
	valid = context && context == peer->granted.context;
	if (fresh || (valid && (s32)(era - peer->served_era) > 0)) {
		peer->served_era = era;
		close_lanes(peer);
	}
	spin_unlock(&peer->lock);
	return valid;
}

static void admit_to_lane(struct ueth_lane *lane, const struct ueth_request *request)
{
	u64 context = be64_to_cpu(request->context);
	struct ueth_peer *peer = lane->peer;

	spin_lock(&peer->lock);
	if (context == peer->granted.context) {
		spin_lock(&lane->lock);
		if (lane->served_context != context)
			lane->floor = be64_to_cpu(request->floor);
		WRITE_ONCE(lane->served_context, context);
		WRITE_ONCE(lane->served_era, peer->served_era);
		WRITE_ONCE(lane->admitted, true);
		spin_unlock(&lane->lock);
	}
	spin_unlock(&peer->lock);
}

/*
 * Returns the lane of a request or probe, or an ERR_PTR(): -ENOMEM, or another if its context
 * is unknown. The lane can be closed again at any time, so the receiver checks under its lock.
 */
struct ueth_lane *ueth_admit(struct ueth_peer *peer, const struct sk_buff *skb)
{
	struct ueth_lane *lane = ueth_peer_lane(peer, ueth_header(skb)->lane);
	const struct ueth_request *request = ueth_body(skb);

	if (lane && READ_ONCE(lane->admitted) &&
	    READ_ONCE(lane->served_context) == be64_to_cpu(request->context) &&
	    READ_ONCE(lane->served_era) == be32_to_cpu(request->era))
		return lane;

	if (!admit_to_peer(peer, request))
		return ERR_PTR(-ENOENT);
	lane = ueth_peer_find_or_create_lane(peer, ueth_header(skb)->lane);
	if (!IS_ERR(lane))
		admit_to_lane(lane, request);
	return lane;
}
