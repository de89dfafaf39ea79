// SPDX-License-Identifier: GPL-2.0-only
/*
 * UALINK_IOC_ENGINES: asking each port's switch whether its engine serves this vPod.
 *
 * The manager tells only the switch of a grant. So an offer proves at once that there is
 * a grant, that the engine runs, and that the path carries its frames. Queries are sent
 * only while programs ask, and ever more rarely to a switch that does not answer.
 */

#include <linux/sched.h>

#include "engine.h"
#include "tx.h"

#define REFRESH_MS	1000
#define FIRST_RETRY_MS	8
/* An offer lapses after so many queries in vain, and nobody waits for a first one. */
#define MAX_UNANSWERED	6
#define MAX_BACK_OFF	9

static_assert(UALINK_ENGINE_VERSION == UETH_VERSION);
static_assert(sizeof(struct ualink_engine_header) == sizeof(struct ueth_header));
static_assert(offsetof(struct ualink_engine_header, vpod) == offsetof(struct ueth_header, vpod));

void ueth_engines_init(struct ueth_engines *engines, struct ueth_endpoint *endpoint)
{
	engines->endpoint = endpoint;
	init_waitqueue_head(&engines->wait);
	spin_lock_init(&engines->lock);
	INIT_LIST_HEAD(&engines->calls);
}

/* A frame for the engine, with @length bytes of body to write. Bottom halves must be off. */
struct sk_buff *ueth_engine_frame(struct ueth_endpoint *endpoint, unsigned int port, u8 type,
				  unsigned int length)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	const struct ueth_route route = ueth_route_to(config, UALINK_ENGINE_ID);
	struct sk_buff *skb = ueth_frame_alloc(&route, config->ports[port].plane, type, length);

	if (skb)
		u64_to_ether_addr(UALINK_ENGINE_ADDRESS, eth_hdr(skb)->h_dest);
	else
		ualink_count(endpoint->accel, port, UALINK_CNT_NO_MEMORY, 1);
	return skb;
}

/* The port's engine, or NULL if the port cannot use one now. */
static struct ueth_engine *engine_of(struct ueth_engines *engines, unsigned int port)
{
	struct ueth_endpoint *endpoint = engines->endpoint;
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	const struct ualink_port_config *ours = &config->ports[port];
	struct ueth_engine *engine = &engines->ports[port];

	lockdep_assert_held(&engines->lock);
	if (!config->vpod || config->encrypted || !ours->used || ours->drained ||
	    !READ_ONCE(endpoint->port_limit[port]))
		return NULL;
	if (engine->vpod != config->vpod || engine->plane != ours->plane)
		*engine = (struct ueth_engine) { .vpod = config->vpod, .plane = ours->plane };
	return engine;
}

static bool engine_is_due(const struct ueth_engine *engine)
{
	unsigned int ms = engine->slots ? REFRESH_MS : 0;

	if (engine->unanswered)
		ms = FIRST_RETRY_MS << (engine->unanswered - 1);
	return !time_in_range_open(jiffies, engine->asked_at,
				   engine->asked_at + msecs_to_jiffies(ms));
}

static struct sk_buff *engine_query(struct ueth_engines *engines, unsigned int port)
{
	unsigned int limit = READ_ONCE(engines->endpoint->port_limit[port]);
	struct ueth_engine *engine = engine_of(engines, port);
	struct sk_buff *skb;

	if (!engine || !limit || !engine_is_due(engine))
		return NULL;
	if (engine->unanswered >= MAX_UNANSWERED)
		engine->slots = 0;
	engine->unanswered = min(engine->unanswered + 1, MAX_BACK_OFF);
	engine->asked_at = jiffies;

	skb = ueth_engine_frame(engines->endpoint, port, UALINK_ENGINE_QUERY,
				sizeof(struct ualink_engine_offer));
	if (skb)
		*(struct ualink_engine_offer *)ueth_body(skb) = (struct ualink_engine_offer) {
			.chunk = cpu_to_be16(min_t(size_t, UALINK_ENGINE_MAX_CHUNK,
						   limit - sizeof(struct ualink_engine_chunk))),
		};
	return skb;
}

static void engines_send_queries(struct ueth_engines *engines)
{
	struct sk_buff *skb;
	unsigned int port;

	for (port = 0; port < engines->endpoint->nr_ports; port++) {
		rcu_read_lock_bh();
		spin_lock(&engines->lock);
		skb = engine_query(engines, port);
		spin_unlock(&engines->lock);
		if (skb)
			ueth_tx_frame(engines->endpoint, port, skb);
		rcu_read_unlock_bh();
	}
}

/* Returns whether every switch has answered, or has had its chance to. */
static bool engines_collect(struct ueth_engines *engines, struct ualink_engines *found)
{
	const struct ueth_engine *engine;
	bool complete = true;
	unsigned int port;

	*found = (struct ualink_engines) {};
	rcu_read_lock_bh();
	spin_lock(&engines->lock);
	for (port = 0; port < engines->endpoint->nr_ports; port++) {
		engine = engine_of(engines, port);
		if (!engine)
			continue;
		if (!engine->slots) {
			complete &= engine->unanswered > MAX_UNANSWERED;
			continue;
		}
		found->switches[engine->position / 64] |= BIT_ULL(engine->position % 64);
		found->slots = min_not_zero(found->slots, (u32)engine->slots);
		found->chunk = min_not_zero(found->chunk, (u32)engine->chunk);
	}
	spin_unlock(&engines->lock);
	rcu_read_unlock_bh();
	return complete;
}

/* May sleep, for half a second at most. */
int ueth_engines_find(struct ueth_engines *engines, struct ualink_engines *found, u64 timeout_ns)
{
	u64 start = ktime_get_ns();
	long complete;

	for (;;) {
		engines_send_queries(engines);
		if (engines_collect(engines, found) || ktime_get_ns() - start >= timeout_ns)
			return 0;
		complete = wait_event_interruptible_timeout(engines->wait,
							    engines_collect(engines, found),
							    msecs_to_jiffies(FIRST_RETRY_MS));
		if (complete)
			return complete < 0 ? -EINTR : 0;
	}
}

/* Takes a checked offer. Bottom halves must be off. */
void ueth_engines_rx_offer(struct ueth_engines *engines, unsigned int port,
			   const struct sk_buff *skb)
{
	const struct ualink_engine_offer *offer = ueth_body(skb);
	u16 position = be16_to_cpu(offer->position), chunk = be16_to_cpu(offer->chunk);
	struct ueth_engine *engine;

	if (position >= UALINK_MAX_SWITCHES || !chunk || chunk > UALINK_ENGINE_MAX_CHUNK ||
	    ueth_body_length(skb) != sizeof(struct ualink_engine_chunk) + chunk || !offer->slots)
		return;

	spin_lock(&engines->lock);
	engine = engine_of(engines, port);
	if (engine && engine->unanswered) {
		engine->position = position;
		engine->slots = be16_to_cpu(offer->slots);
		engine->chunk = chunk;
		engine->unanswered = 0;
	}
	spin_unlock(&engines->lock);
	wake_up(&engines->wait);
}

/*
 * A port that reaches the engine at @position, or -ENETUNREACH. Where several do, @turn
 * chooses among them. Bottom halves must be off.
 */
int ueth_engines_port(struct ueth_engines *engines, u16 position, unsigned int turn)
{
	DECLARE_BITMAP(ports, UALINK_MAX_PORTS) = {};
	unsigned int port, count = 0;
	struct ueth_engine *engine;

	spin_lock(&engines->lock);
	for (port = 0; port < engines->endpoint->nr_ports; port++) {
		engine = engine_of(engines, port);
		if (engine && engine->slots && engine->position == position) {
			__set_bit(port, ports);
			count++;
		}
	}
	spin_unlock(&engines->lock);
	return count ? find_nth_bit(ports, UALINK_MAX_PORTS, turn % count) : -ENETUNREACH;
}

/* After a failure: leaves the port's engine out for some seconds, and until it answers again. */
void ueth_engines_forget(struct ueth_engines *engines, unsigned int port)
{
	struct ueth_engine *engine = &engines->ports[port];

	spin_lock_bh(&engines->lock);
	engine->slots = 0;
	engine->unanswered = MAX_BACK_OFF;
	engine->asked_at = jiffies;
	spin_unlock_bh(&engines->lock);
}
