// SPDX-License-Identifier: GPL-2.0-only
/* The simulated wire and clock. Nothing happens but in sim_step(), so a seed repeats a run. */

#include <linux/module.h>

#include "key.h"
#include "sim_test.h"

#define WIRE_DELAY 50

/* A frame on the wire, whose data starts at its struct ueth_header. */
struct sim_packet {
	u32 arrives_at;
	u16 to;
	u16 port;
};

static struct sim_packet *packet_of(const struct sk_buff *skb)
{
	return (struct sim_packet *)skb->cb;
}

static struct sim_node *node_of(struct ueth_endpoint *endpoint)
{
	return container_of(endpoint, struct sim_node, endpoint);
}

u32 sim_random(struct sim *sim, u32 limit)
{
	return limit ? prandom_u32_state(&sim->random) % limit : 0;
}

static bool chance(struct sim *sim, unsigned int percent)
{
	return percent && sim_random(sim, 100) < percent;
}

static u64 sim_now(struct ueth_endpoint *endpoint)
{
	return (u64)node_of(endpoint)->sim->now * NSEC_PER_USEC;
}

/* sim_step() reads each lane's deadline. */
static void sim_arm(struct ueth_lane *lane)
{
}

static bool sim_has_room(struct ueth_endpoint *endpoint, unsigned int port)
{
	return true;
}

static bool sim_carrier(struct ueth_endpoint *endpoint, unsigned int port)
{
	return !node_of(endpoint)->links[port].no_carrier;
}

struct sk_buff *sim_copy(struct sim *sim, const struct sk_buff *skb)
{
	struct sk_buff *copy = skb_copy(skb, GFP_ATOMIC);

	KUNIT_EXPECT_NOT_NULL(sim->test, copy);
	return copy;
}

static void put_on_wire(struct sim *sim, const struct sim_link *link, struct sk_buff *skb)
{
	struct sk_buff *earlier;

	packet_of(skb)->arrives_at = sim->now + WIRE_DELAY + link->delay +
				     sim_random(sim, link->jitter);
	if (chance(sim, link->loss)) {
		kfree_skb(skb);
		return;
	}
	if (chance(sim, link->corruption))
		skb->data[sim_random(sim, skb->len)] ^= BIT(sim_random(sim, 8));

	skb_queue_reverse_walk(&sim->wire, earlier)
		if (packet_of(skb)->arrives_at >= packet_of(earlier)->arrives_at)
			break;
	__skb_queue_after(&sim->wire, earlier, skb);
}

static bool sim_transmit(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	struct sim_link *link = &node_of(endpoint)->links[port];
	struct sim *sim = node_of(endpoint)->sim;
	struct sk_buff *copy;

	if (link->no_carrier) {
		kfree_skb(skb);
		return false;
	}

	__skb_pull(skb, ETH_HLEN);
	/* As a device would, drop the result of a load that was forged to be too long. */
	if (ueth_body_length(skb) > endpoint->port_limit[port]) {
		KUNIT_EXPECT_TRUE(sim->test, sim->forging && ueth_header(skb)->type == UETH_ACK);
		kfree_skb(skb);
		return false;
	}
	packet_of(skb)->to = be16_to_cpu(ueth_header(skb)->destination);
	packet_of(skb)->port = port;
	sim->frames++;
	link->requests += ueth_header(skb)->type == UETH_REQUEST;

	copy = sim->record && !ueth_header(skb)->source ? sim_copy(sim, skb) : NULL;
	if (copy)
		__skb_queue_tail(&sim->recording, copy);
	copy = chance(sim, link->duplication) ? sim_copy(sim, skb) : NULL;
	if (copy)
		put_on_wire(sim, link, copy);
	put_on_wire(sim, link, skb);
	return true;
}

static const struct ueth_wire_ops sim_wire = {
	.now = sim_now,
	.arm = sim_arm,
	.carrier = sim_carrier,
	.transmit = sim_transmit,
	.has_room = sim_has_room,
};

/* What a node leaves to a worker takes no simulated time. */
void sim_await_work(struct sim *sim, u16 id)
{
	struct ueth_endpoint *endpoint = &sim->nodes[id]->endpoint;
	unsigned int slot;

	for (slot = 0; slot < UALINK_KEY_SLOTS; slot++) {
		struct ueth_key *key = endpoint->accel->config->keys[slot].priv;

		if (key && work_busy(&key->work))
			flush_work(&key->work);
	}
	if (work_busy(&endpoint->backlog_work))
		flush_work(&endpoint->backlog_work);
}

void sim_deliver(struct sim *sim, u16 id, unsigned int port, struct sk_buff *skb)
{
	rcu_read_lock_bh();
	ueth_rx_frame(&sim->nodes[id]->endpoint, port, skb);
	rcu_read_unlock_bh();
	sim_await_work(sim, id);
}

/* Delivers all that was recorded once more, and lets the answers arrive. */
void sim_replay(struct sim *sim)
{
	struct sk_buff *skb, *copy;

	sim->record = false;
	skb_queue_walk(&sim->recording, skb) {
		copy = sim_copy(sim, skb);
		if (copy)
			sim_deliver(sim, packet_of(skb)->to, packet_of(skb)->port, copy);
	}
	sim_run(sim, SIM_MS);
}

static struct ueth_lane *next_timer(struct sim *sim)
{
	struct ueth_lane *lane, *first = NULL;
	unsigned int from, to;

	for (from = 0; from < sim->nr_nodes; from++) {
		for (to = 0; to < sim->nr_nodes; to++) {
			lane = sim_lane(sim, from, to);
			if (lane && lane->deadline < (first ? first->deadline : UETH_NEVER))
				first = lane;
		}
	}
	return first;
}

/* Runs the next event, or moves the clock to @until if none comes before that. */
void sim_step(struct sim *sim, u32 until)
{
	struct sk_buff *skb = skb_peek(&sim->wire);
	struct ueth_lane *lane = next_timer(sim);
	u32 arrival = skb ? packet_of(skb)->arrives_at : U32_MAX;
	u32 deadline = lane ? DIV_ROUND_UP(lane->deadline, NSEC_PER_USEC) : U32_MAX;

	cond_resched();
	sim->now = max(sim->now, min3(arrival, deadline, until));
	if (arrival <= min(deadline, until)) {
		__skb_unlink(skb, &sim->wire);
		sim_deliver(sim, packet_of(skb)->to, packet_of(skb)->port, skb);
	} else if (deadline <= until) {
		ueth_lane_expire(lane);
		sim_await_work(sim, lane->route.source);
	}
}

void sim_run(struct sim *sim, u32 duration)
{
	u32 until = sim->now + duration;

	while (sim->now != until)
		sim_step(sim, until);
}

/* Both directions of one plane. Its counts start again. */
void sim_set_plane(struct sim *sim, unsigned int port, const struct sim_link *link)
{
	unsigned int id;

	for (id = 0; id < sim->nr_nodes; id++)
		sim->nodes[id]->links[port] = *link;
}

void sim_set_all(struct sim *sim, const struct sim_link *link)
{
	unsigned int port;

	for (port = 0; port < SIM_PORTS; port++)
		sim_set_plane(sim, port, link);
}

u64 sim_counter(struct sim *sim, u16 id, enum ualink_counter counter)
{
	struct ualink_accel *accel = sim->nodes[id]->endpoint.accel;
	unsigned int port;
	u64 sum = 0;

	for (port = 0; port < SIM_PORTS; port++)
		sum += atomic64_read(&accel->ports[port].counters[counter]);
	return sum;
}

struct ualink_peer_info *sim_peer(struct sim *sim, u16 id, u16 peer)
{
	struct ualink_peer_info *info = kunit_kzalloc(sim->test, sizeof(*info), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(sim->test, info);
	KUNIT_ASSERT_TRUE(sim->test, ueth_peer_info(&sim->nodes[id]->endpoint, peer, info));
	return info;
}

static void *sim_create(struct ualink_accel *accel, struct net *net, unsigned int nr_ports,
			const struct ualink_config *config)
{
	struct sim_node *node = kvzalloc(sizeof(*node), GFP_KERNEL);

	if (!node)
		return ERR_PTR(-ENOMEM);
	ueth_endpoint_init(&node->endpoint, &sim_wire, accel, nr_ports, config);
	return &node->endpoint;
}

static void sim_stop(void *priv)
{
	ueth_endpoint_stop(priv);
}

static void sim_destroy(void *priv)
{
	kvfree(node_of(priv));
}

static int sim_configure(void *priv, const struct ualink_config *config,
			 struct netlink_ext_ack *extack)
{
	ueth_endpoint_configure(priv, config);
	return 0;
}

static void *sim_create_key(void *priv, const struct ualink_config *config, const u8 *secret,
			    struct netlink_ext_ack *extack)
{
	return ueth_endpoint_create_key(priv, config, secret, extack);
}

static void sim_destroy_key(void *key)
{
	ueth_endpoint_destroy_key(key);
}

static const struct ualink_provider_ops sim_ops = {
	.name = "sim",
	.create = sim_create,
	.stop = sim_stop,
	.destroy = sim_destroy,
	.configure = sim_configure,
	.create_key = sim_create_key,
	.destroy_key = sim_destroy_key,
};

/* With all the nodes as members. */
void sim_join(struct sim *sim, u16 id, u32 vpod)
{
	fixture_join(sim->test, sim->nodes[id]->endpoint.accel, id, vpod, BIT(sim->nr_nodes) - 1);
}

/* Keeps the node's vPod and members. Every byte of the secret of key n is n. */
void sim_set_keys(struct sim *sim, u16 id, u64 slot0, u64 slot1, u64 send, u64 secret_for)
{
	struct ualink_accel *accel = sim->nodes[id]->endpoint.accel;
	u8 bytes[UALINK_SECRET_BYTES];
	const struct ualink_secret secret = { secret_for, bytes };
	struct ualink_config *config;

	config = fixture_config(sim->test, accel, id, accel->config->vpod,
				accel->config->members[0]);
	config->encrypted = true;
	config->keys[0].id = slot0;
	config->keys[1].id = slot1;
	config->send_key = send;
	memset(bytes, secret_for, sizeof(bytes));
	KUNIT_ASSERT_EQ(sim->test, ualink_config_apply(accel, config, &secret, NULL), 0);
}

/* Every node sends under key 1, in slot 0. */
void sim_encrypt(struct sim *sim)
{
	unsigned int id;

	for (id = 0; id < sim->nr_nodes; id++)
		sim_set_keys(sim, id, 1, 0, 1, 1);
}

struct sim *sim_start(struct kunit *test, unsigned int nr_nodes, unsigned int mtu, u64 seed)
{
	struct sim *sim = kunit_kzalloc(test, sizeof(*sim), GFP_KERNEL);
	unsigned int id, port;

	KUNIT_ASSERT_NOT_NULL(test, sim);
	sim->test = test;
	sim->nr_nodes = nr_nodes;
	prandom_seed_state(&sim->random, seed);
	sim->now = SIM_SECOND;
	/* Most tests cross the wrap of the sequence numbers. */
	sim->first_sequence = -20;
	__skb_queue_head_init(&sim->wire);
	__skb_queue_head_init(&sim->recording);
	sim->provider.ops = &sim_ops;
	KUNIT_ASSERT_EQ(test, ualink_provider_register(&sim->provider), 0);
	test->priv = sim;

	for (id = 0; id < nr_nodes; id++) {
		struct ualink_accel *accel;

		accel = fixture_accel(test, sim_ops.name, 0x200 + id, SIM_PORTS);
		sim->nodes[id] = node_of(accel->priv);
		sim->nodes[id]->sim = sim;
		for (port = 0; port < SIM_PORTS; port++)
			ueth_endpoint_set_mtu(accel->priv, port, mtu);
		sim_join(sim, id, FIXTURE_VPOD);
	}
	return sim;
}

void sim_exit(struct kunit *test)
{
	struct sim *sim = test->priv;

	if (!sim)
		return;
	ualink_provider_unregister(&sim->provider);
	__skb_queue_purge(&sim->wire);
	__skb_queue_purge(&sim->recording);
}

MODULE_DESCRIPTION("KUnit tests of the UALink Ethernet provider");
MODULE_LICENSE("GPL");
