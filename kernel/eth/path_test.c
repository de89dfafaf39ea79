// SPDX-License-Identifier: GPL-2.0-only
/* Which paths carry frames, and how many. */

#include "sim_test.h"

/* Ten round trips. */
#define FAILOVER_BOUND	SIM_MS
#define DOWN_BOUND	(3 * SIM_SECOND / 2)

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
	sim_stream(client, DOWN_BOUND);
	KUNIT_EXPECT_LT(test, client->longest_stall, FAILOVER_BOUND);
	expect_unused(test, client, 2, UALINK_PATH_DOWN);
	expect_recovery(test, client, 2);
}

static void path__that_drops_answers_is_left(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	*link_from(client, 1, 2) = dead;
	sim_stream(client, DOWN_BOUND);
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

static struct kunit_case path_cases[] = {
	KUNIT_CASE(pick__follows_weights_drains_and_exceptions),
	KUNIT_CASE(pick__loses_no_frame_to_a_port_without_carrier),
	KUNIT_CASE(path__that_drops_requests_is_left_and_taken_back),
	KUNIT_CASE(path__that_drops_answers_is_left),
	KUNIT_CASE(path__that_is_the_last_alive_is_found_at_once),
	KUNIT_CASE(path__that_is_lossy_is_held_off),
	KUNIT_CASE(path__that_is_slow_is_held_off_but_serves_as_the_last),
	{}
};

static struct kunit_suite path_suite = {
	.name = "ualink_eth_path",
	.exit = sim_exit,
	.test_cases = path_cases,
};

kunit_test_suite(path_suite);
