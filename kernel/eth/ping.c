// SPDX-License-Identifier: GPL-2.0-only
/*
 * UALINK_CMD_PING: probing chosen paths on request.
 *
 * A target answers a PROBE whose context it does not know with a RESET that echoes the
 * context, on the same plane. A ping is such a probe, with a token in place of the
 * context. So it passes the same checks as any frame, and neither side needs a peer.
 * Where both know signals, the RESET is longer, and echoes the probe's signal too.
 */

#include <linux/bitfield.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "handshake.h"
#include "ping.h"
#include "tx.h"

/* A token's other bits are random, and identify the ping. */
#define TOKEN_ROUND	GENMASK_ULL(7, 0)
#define TOKEN_PATH	GENMASK_ULL(15, 8)
#define TOKEN_PROBE	(TOKEN_PATH | TOKEN_ROUND)

static_assert(UALINK_MAX_PING_COUNT <= 256 && UALINK_MAX_PING_PATHS <= 256);

/* How long a round waits for the one before it, so that a ping does not overrun a queue. */
#define ROUND_GAP_MS	4

/**
 * ueth_ping_begin() - start listening for the answers to a ping
 * @endpoint: the accelerator's endpoint
 * @result: the paths to probe; receives their counts
 *
 * Return: The ping, for ueth_ping_end(), or NULL.
 */
struct ueth_ping *ueth_ping_begin(struct ueth_endpoint *endpoint, struct ualink_ping *result)
{
	struct ueth_ping *ping;

	ping = kvzalloc(struct_size(ping, paths, result->nr_paths), GFP_KERNEL);
	if (!ping)
		return NULL;
	ping->endpoint = endpoint;
	ping->result = result;
	ping->token = get_random_u64() & ~TOKEN_PROBE;
	init_waitqueue_head(&ping->wait);

	spin_lock_bh(&endpoint->lock);
	ping->vpod = rcu_dereference_bh(endpoint->config)->vpod;
	list_add(&ping->node, &endpoint->pings);
	spin_unlock_bh(&endpoint->lock);
	return ping;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_ping_begin);

/**
 * ueth_ping_end() - stop listening, and free the ping
 * @ping: the ping
 */
void ueth_ping_end(struct ueth_ping *ping)
{
	spin_lock_bh(&ping->endpoint->lock);
	list_del(&ping->node);
	spin_unlock_bh(&ping->endpoint->lock);
	kvfree(ping);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_ping_end);

/* Returns NULL if the path cannot be probed now. Drains hold back traffic, but not pings. */
static struct sk_buff *ping_build_probe(struct ueth_ping *ping, unsigned int index)
{
	const struct ualink_ping_path *path = &ping->result->paths[index];
	struct ueth_endpoint *endpoint = ping->endpoint;
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	const struct ueth_route route = ueth_route_to(config, path->peer);
	struct sk_buff *skb;

	if (config->vpod != ping->vpod || !test_bit(path->peer, config->members) ||
	    !config->ports[path->port].used || !READ_ONCE(endpoint->port_limit[path->port]) ||
	    !endpoint->wire->carrier(endpoint, path->port) ||
	    (config->encrypted && !config->send_key))
		return NULL;

	skb = ueth_frame_alloc(&route, config->ports[path->port].plane, UETH_PROBE,
			       sizeof(struct ueth_request));
	if (!skb) {
		ualink_count(endpoint->accel, path->port, UALINK_CNT_NO_MEMORY, 1);
		return NULL;
	}
	*(struct ueth_request *)ueth_body(skb) = (struct ueth_request) {
		.context = cpu_to_be64(ping->token | FIELD_PREP(TOKEN_PATH, index) |
				       FIELD_PREP(TOKEN_ROUND, ping->rounds - 1)),
		.ping = 1,
		.features = UETH_FEATURES,
	};
	return skb;
}

static void ping_send_probe(struct ueth_ping *ping, unsigned int index)
{
	struct ualink_ping_path *path = &ping->result->paths[index];
	struct ueth_endpoint *endpoint = ping->endpoint;
	struct sk_buff *skb;

	rcu_read_lock_bh();
	skb = ping_build_probe(ping, index);
	if (skb) {
		spin_lock(&endpoint->lock);
		__set_bit(ping->rounds - 1, ping->paths[index].awaited);
		ping->paths[index].sent_at = endpoint->wire->now(endpoint);
		ping->awaited++;
		ping->awaited_latest++;
		path->sent++;
		spin_unlock(&endpoint->lock);
		ueth_tx_frame(endpoint, path->port, skb);
	}
	rcu_read_unlock_bh();
}

/**
 * ueth_ping_send_round() - send one probe on each path that can send
 * @ping: the ping
 *
 * Context: Process context; may sleep.
 */
void ueth_ping_send_round(struct ueth_ping *ping)
{
	unsigned int index;

	spin_lock_bh(&ping->endpoint->lock);
	ping->rounds++;
	ping->awaited_latest = 0;
	spin_unlock_bh(&ping->endpoint->lock);

	for (index = 0; index < ping->result->nr_paths; index++) {
		ping_send_probe(ping, index);
		cond_resched();
	}
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_ping_send_round);

/* Answers a checked ping. Bottom halves must be off. */
void ueth_ping_answer(struct ueth_endpoint *endpoint, unsigned int port, const struct sk_buff *skb)
{
	const struct ueth_request *request = ueth_body(skb);
	struct sk_buff *reply;

	ueth_endpoint_note_features(endpoint, skb, request->features);
	if (!(request->features & UETH_FEATURE_SIGNALS)) {
		ueth_handshake_send_reset(endpoint, port, skb);
		return;
	}

	reply = ueth_tx_alloc_reply(endpoint, port, skb, UETH_RESET,
				    sizeof(struct ueth_ping_answer));
	if (!reply)
		return;
	*(struct ueth_ping_answer *)ueth_body(reply) = (struct ueth_ping_answer) {
		.reset.context = request->context,
		.signal = cpu_to_be16(*ueth_frame_signal(skb)),
	};
	ueth_tx_frame(endpoint, port, reply);
}

static void ping_record_signals(struct ueth_endpoint *endpoint, struct ualink_ping_path *path,
				const struct sk_buff *skb)
{
	const struct ueth_ping_answer *answer = ueth_body(skb);
	bool is_long = ueth_body_length(skb) == sizeof(*answer);

	ueth_endpoint_note_features(endpoint, skb, is_long ? UETH_FEATURE_SIGNALS : 0);
	if (!is_long)
		return;
	path->queue_out = max(path->queue_out, ueth_signal_bytes(be16_to_cpu(answer->signal)));
	path->queue_back = max(path->queue_back, ueth_signal_bytes(*ueth_frame_signal(skb)));
}

/* An answer counts only once, and only from the peer and port that were probed. */
static void ping_record_answer(struct ueth_ping *ping, unsigned int port, u64 token,
			       const struct sk_buff *skb)
{
	unsigned int index = FIELD_GET(TOKEN_PATH, token), round = FIELD_GET(TOKEN_ROUND, token);
	struct ualink_ping_path *path;
	u64 rtt;

	if (index >= ping->result->nr_paths || round >= ping->rounds)
		return;
	path = &ping->result->paths[index];
	if (path->port != port || path->peer != be16_to_cpu(ueth_header(skb)->source) ||
	    !__test_and_clear_bit(round, ping->paths[index].awaited))
		return;

	ping_record_signals(ping->endpoint, path, skb);
	path->answered++;
	ping->awaited--;
	if (round == ping->rounds - 1) {
		rtt = ping->endpoint->wire->now(ping->endpoint) - ping->paths[index].sent_at;
		path->rtt_us = min_not_zero(path->rtt_us, max_t(u32, rtt / NSEC_PER_USEC, 1));
		ping->awaited_latest--;
	}
	if (!ping->awaited_latest)
		wake_up(&ping->wait);
}

/* Returns whether a checked RESET is the answer to a ping. Bottom halves must be off. */
bool ueth_ping_answered(struct ueth_endpoint *endpoint, unsigned int port,
			const struct sk_buff *skb)
{
	const struct ueth_reset *reset = ueth_body(skb);
	u64 token = be64_to_cpu(reset->context);
	struct ueth_ping *ping;
	bool found = false;

	spin_lock(&endpoint->lock);
	list_for_each_entry(ping, &endpoint->pings, node) {
		found = ping->token == (token & ~TOKEN_PROBE);
		if (found) {
			ping_record_answer(ping, port, token, skb);
			break;
		}
	}
	spin_unlock(&endpoint->lock);
	return found;
}

void ueth_pings_wake(struct ueth_endpoint *endpoint)
{
	struct ueth_ping *ping;

	lockdep_assert_held(&endpoint->lock);
	list_for_each_entry(ping, &endpoint->pings, node)
		wake_up(&ping->wait);
}

static bool ping_wait_done(struct ueth_ping *ping, const unsigned int *awaited)
{
	bool over;

	spin_lock_bh(&ping->endpoint->lock);
	over = !*awaited || ping->endpoint->stopped;
	spin_unlock_bh(&ping->endpoint->lock);
	return over;
}

static int ping_wait(struct ueth_ping *ping, const unsigned int *awaited, unsigned int timeout_ms)
{
	if (wait_event_interruptible_timeout(ping->wait, ping_wait_done(ping, awaited),
					     msecs_to_jiffies(timeout_ms)) < 0)
		return -EINTR;
	return READ_ONCE(ping->endpoint->stopped) ? -ENODEV : 0;
}

/**
 * ueth_ping_run() - send all rounds of a ping, and wait for the answers
 * @endpoint: the accelerator's endpoint
 * @result: the paths, count and timeout; receives the counts
 *
 * Context: Process context; may sleep.
 * Return: 0, answered or not; -EINTR, -ENOMEM, or -ENODEV if the endpoint was stopped.
 */
int ueth_ping_run(struct ueth_endpoint *endpoint, struct ualink_ping *result)
{
	struct ueth_ping *ping = ueth_ping_begin(endpoint, result);
	int err;

	if (!ping)
		return -ENOMEM;
	do {
		ueth_ping_send_round(ping);
		if (ping->rounds < result->count)
			err = ping_wait(ping, &ping->awaited_latest, ROUND_GAP_MS);
		else
			err = ping_wait(ping, &ping->awaited, result->timeout_ms);
	} while (!err && ping->rounds < result->count);
	ueth_ping_end(ping);
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_ping_run);
