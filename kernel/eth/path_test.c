// SPDX-License-Identifier: GPL-2.0-only
/* Which paths carry frames, and how many. */

#include "sim_test.h"

#define FAILOVER_BOUND (10 * SIM_MS)

static const struct sim_link clean, dead = { .loss = 100 };

static struct sim_link *link_from(struct sim_client *client, u16 id, unsigned int port)
{
	return &client->sim->nodes[id]->links[port];
}

static u8 path_state(struct sim_client *client, unsigned int port)
{
	return sim_peer(client->sim, 0, 1)->paths[port];
}

static void expect_unused(struct kunit *test, struct sim_client *client, unsigned int port,
			  u8 state)
{
	KUNIT_EXPECT_EQ(test, path_state(client, port), state);
	link_from(client, 0, port)->requests = 0;
	sim_stream(client, 50 * SIM_MS);
	KUNIT_EXPECT_EQ(test, link_from(client, 0, port)->requests, 0);
}

static void expect_recovery(struct kunit *test, struct sim_client *client, unsigned int port)
{
	sim_set_plane(client->sim, port, &clean);
	sim_stream(client, SIM_SECOND + SIM_SECOND / 10);
	KUNIT_EXPECT_EQ(test, path_state(client, port), UALINK_PATH_UP);
	KUNIT_EXPECT_GT(test, link_from(client, 0, port)->requests, 0);
	KUNIT_EXPECT_GT(test, sim_counter(client->sim, 0, UALINK_CNT_PATH_RECOVERIES), 0);
}

static void pick__follows_weights_drains_and_exceptions(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct sim_client *back = sim_client(client->sim, 1, 0, UALINK_RIGHTS_ALL);
	struct ualink_accel *accel = client->endpoint->accel;
	struct ualink_config *config = fixture_config(test, accel, 0, FIXTURE_VPOD, 3);
	unsigned int i;

	config->ports[0].weight = 3;
	config->ports[2].drained = true;
	__set_bit(1, config->ports[3].avoid);
	KUNIT_ASSERT_EQ(test, fixture_apply(accel, config), 0);
	for (i = 0; i < 40; i++)
		sim_add(client);
	KUNIT_EXPECT_EQ(test, link_from(client, 0, 0)->requests, 30);
	KUNIT_EXPECT_EQ(test, link_from(client, 0, 1)->requests, 10);

	/* Those ports still receive and answer. */
	for (i = 0; i < 40; i++)
		sim_add(back);
	KUNIT_EXPECT_EQ(test, link_from(client, 1, 2)->requests, 10);
	KUNIT_EXPECT_EQ(test, sim_counter(client->sim, 1, UALINK_CNT_TX_LOST), 0);
}

static void pick__loses_no_frame_to_a_port_without_carrier(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	link_from(client, 0, 1)->no_carrier = true;
	sim_verify(client, 100);
	KUNIT_EXPECT_EQ(test, sim_counter(client->sim, 0, UALINK_CNT_TX_LOST), 0);
}

static void path__that_drops_requests_is_left_and_taken_back(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	*link_from(client, 0, 2) = dead;
	sim_verify(client, 100);
	sim_stream(client, 100 * SIM_MS);
	KUNIT_EXPECT_LT(test, client->longest_stall, FAILOVER_BOUND);
	expect_unused(test, client, 2, UALINK_PATH_DOWN);
	expect_recovery(test, client, 2);
}

static void path__that_drops_answers_is_left(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	*link_from(client, 1, 2) = dead;
	sim_stream(client, 100 * SIM_MS);
	KUNIT_EXPECT_LT(test, client->longest_stall, FAILOVER_BOUND);
	expect_unused(test, client, 2, UALINK_PATH_DOWN);
}

static void path__that_is_the_last_alive_is_found_at_once(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	unsigned int port;

	for (port = 0; port < SIM_PORTS; port++) {
		sim_set_all(client->sim, &clean);
		sim_stream(client, 300 * SIM_MS);
		sim_set_all(client->sim, &dead);
		sim_set_plane(client->sim, port, &clean);
		sim_verify(client, 50);
	}
	KUNIT_EXPECT_LT(test, client->longest_stall, FAILOVER_BOUND);
}

static void path__that_is_lossy_is_held_off(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	unsigned int rounds;

	link_from(client, 0, 1)->loss = 20;
	for (rounds = 0; rounds < 50 && path_state(client, 1) != UALINK_PATH_LOSSY; rounds++)
		sim_stream(client, 20 * SIM_MS);
	expect_unused(test, client, 1, UALINK_PATH_LOSSY);
	expect_recovery(test, client, 1);
}

static void path__that_is_slow_is_held_off_but_serves_as_the_last(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	const struct sim_link slow = { .delay = 5 * SIM_MS };

	sim_set_plane(client->sim, 1, &slow);
	sim_stream(client, 150 * SIM_MS);
	expect_unused(test, client, 1, UALINK_PATH_SLOW);

	sim_set_all(client->sim, &dead);
	sim_set_plane(client->sim, 1, &slow);
	sim_verify(client, 50);
	KUNIT_EXPECT_LT(test, client->longest_stall, 100 * SIM_MS);
}

/* The bytes of a frame with one full transaction; each takes a microsecond. */
#define INCAST_FRAME_TIME	366
#define INCAST_OPS		48

static const u32 queue_depths[] = { 12, 1000 };

static void describe_depth(const u32 *depth, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "a queue of %u frames", *depth);
}

KUNIT_ARRAY_PARAM(depth, queue_depths, describe_depth);

/* Submits again what has completed, and returns how many those were. */
static unsigned int resubmit(struct kunit *test, struct sim_client *client)
{
	unsigned int count = 0;
	struct ualink_op *op;
	LIST_HEAD(ops);

	list_splice_init(&client->completed, &ops);
	list_for_each_entry(op, &ops, node) {
		KUNIT_EXPECT_EQ(test, op->status, UALINK_STATUS_OK);
		op->issued = 0;
		count++;
	}
	sim_submit(client, &ops);
	return count;
}

static void run_incast(struct kunit *test, struct sim_client **clients, u32 duration,
		       unsigned int *frames)
{
	struct sim *sim = test->priv;
	u32 until = sim->now + duration;
	unsigned int id;

	while (sim->now != until) {
		sim_step(sim, until);
		for (id = 1; id < SIM_NODES; id++)
			if (clients[id] && !list_empty(&clients[id]->completed))
				frames[id] += resubmit(test, clients[id]);
	}
}

static void congestion__shares_one_port_among_seven_senders(struct kunit *test)
{
	struct sim *sim = sim_start(test, SIM_NODES, UETH_MIN_MTU, 1);
	struct sim_client *clients[SIM_NODES] = {}, *imported[SIM_NODES];
	unsigned int frames[SIM_NODES] = {}, id, i, total = 0;
	const unsigned int capacity = SIM_SECOND / INCAST_FRAME_TIME;

	for (id = 1; id < SIM_NODES; id++)
		imported[id] = sim_client(sim, id, 0, UALINK_RIGHTS_ALL);
	sim_set_all(sim, &(struct sim_link) { .jitter = INCAST_FRAME_TIME });
	sim->bottleneck_byte_time = 1;
	sim->bottleneck_depth = *(const u32 *)test->param_value * INCAST_FRAME_TIME;

	/* They start one after another. At this MTU each store is one frame. */
	for (id = 1; id < SIM_NODES; id++) {
		clients[id] = imported[id];
		for (i = 0; i < INCAST_OPS; i++)
			sim_start_op(clients[id],
				     sim_op(clients[id], UALINK_OP_STORE, 256 * i, 256));
		run_incast(test, clients, 40 * SIM_MS, frames);
	}

	memset(frames, 0, sizeof(frames));
	run_incast(test, clients, SIM_SECOND, frames);
	for (id = 1; id < SIM_NODES; id++)
		total += frames[id];
	KUNIT_EXPECT_GT(test, total, capacity * 3 / 4);
	for (id = 1; id < SIM_NODES; id++) {
		KUNIT_EXPECT_GT(test, frames[id], total / 7 * 2 / 3);
		KUNIT_EXPECT_LT(test, frames[id], total / 7 * 3 / 2);
		KUNIT_EXPECT_LT(test, sim_peer(sim, id, 0)->rtt_us, 25 * SIM_MS);
	}
}

static struct kunit_case path_cases[] = {
	KUNIT_CASE(pick__follows_weights_drains_and_exceptions),
	KUNIT_CASE(pick__loses_no_frame_to_a_port_without_carrier),
	KUNIT_CASE(path__that_drops_requests_is_left_and_taken_back),
	KUNIT_CASE(path__that_drops_answers_is_left),
	KUNIT_CASE(path__that_is_the_last_alive_is_found_at_once),
	KUNIT_CASE(path__that_is_lossy_is_held_off),
	KUNIT_CASE(path__that_is_slow_is_held_off_but_serves_as_the_last),
	KUNIT_CASE_PARAM(congestion__shares_one_port_among_seven_senders, depth_gen_params),
	{}
};

static struct kunit_suite path_suite = {
	.name = "ualink_eth_path",
	.exit = sim_exit,
	.test_cases = path_cases,
};

kunit_test_suite(path_suite);
