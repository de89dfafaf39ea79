// SPDX-License-Identifier: GPL-2.0-only
/* Pings, between accelerators that have no other traffic unless a case says so. */

#include "ping.h"
#include "sim_test.h"

#define ROUNDS 20

/* Path n is port n. */
static struct ualink_ping *every_port_to(struct kunit *test, u16 peer)
{
	struct ualink_ping *result;
	unsigned int port;

	result = kunit_kzalloc(test, struct_size(result, paths, SIM_PORTS), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, result);
	result->count = ROUNDS;
	result->timeout_ms = 1;
	result->nr_paths = SIM_PORTS;
	for (port = 0; port < SIM_PORTS; port++)
		result->paths[port] = (struct ualink_ping_path) { .port = port, .peer = peer };
	return result;
}

static struct ueth_ping *begin(struct sim *sim, struct ualink_ping *result)
{
	struct ueth_ping *ping = ueth_ping_begin(&sim->nodes[0]->endpoint, result);

	KUNIT_ASSERT_NOT_NULL(sim->test, ping);
	return ping;
}

static struct ualink_ping *ping_from_0(struct sim *sim, u16 peer)
{
	struct ualink_ping *result = every_port_to(sim->test, peer);
	struct ueth_ping *ping = begin(sim, result);

	while (ping->rounds < result->count) {
		ueth_ping_send_round(ping);
		sim_run(sim, SIM_MS);
	}
	sim_run(sim, 10 * SIM_MS);
	ueth_ping_end(ping);
	return result;
}

static void expect_path(struct kunit *test, const struct ualink_ping *result, unsigned int port,
			u16 sent, u16 answered)
{
	KUNIT_EXPECT_EQ_MSG(test, result->paths[port].sent, sent, "port %u", port);
	KUNIT_EXPECT_EQ_MSG(test, result->paths[port].answered, answered, "port %u", port);
}

static void ping__tells_the_paths_apart_and_leaves_no_peer(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct ualink_ping *result;

	sim->nodes[0]->links[0].delay = 300;
	sim->nodes[1]->links[1].loss = 100;
	sim->nodes[0]->links[2].no_carrier = true;
	sim_set_plane(sim, 3, &(struct sim_link) { .duplication = 100, .delay = 2 * SIM_MS });
	result = ping_from_0(sim, 1);

	expect_path(test, result, 0, ROUNDS, ROUNDS);
	expect_path(test, result, 1, ROUNDS, 0);
	expect_path(test, result, 2, 0, 0);
	expect_path(test, result, 3, ROUNDS, ROUNDS);
	KUNIT_EXPECT_EQ(test, result->paths[0].rtt_us, 400);
	KUNIT_EXPECT_EQ(test, result->paths[1].rtt_us, 0);
	KUNIT_EXPECT_EQ(test, result->paths[3].rtt_us, 4100);
	KUNIT_EXPECT_NULL(test, rcu_access_pointer(sim->nodes[0]->endpoint.peers[1]));
	KUNIT_EXPECT_NULL(test, rcu_access_pointer(sim->nodes[1]->endpoint.peers[0]));
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 0, UALINK_CNT_RX_BAD_CONTEXT), 0);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 1, UALINK_CNT_RX_BAD_CONTEXT), 0);
}

static void ping__disturbs_no_context_and_wakes_no_peer(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);

	sim_verify(client, 20);
	sim_run(sim, 5 * SIM_SECOND);
	expect_path(test, ping_from_0(sim, 1), 0, ROUNDS, ROUNDS);
	KUNIT_EXPECT_FALSE(test, sim_peer(sim, 0, 1)->active);
	KUNIT_EXPECT_FALSE(test, sim_peer(sim, 1, 0)->active);
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
}

static void ping__gets_no_answer_from_another_vpod(struct kunit *test)
{
	struct sim *sim = sim_start(test, 3, 9000, 1);

	sim_join(sim, 1, FIXTURE_VPOD + 1);
	fixture_join(test, sim->nodes[2]->endpoint.accel, 2, FIXTURE_VPOD, BIT(1) | BIT(2));
	expect_path(test, ping_from_0(sim, 1), 0, ROUNDS, 0);
	expect_path(test, ping_from_0(sim, 2), 0, ROUNDS, 0);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 1, UALINK_CNT_TX_FRAMES), 0);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 2, UALINK_CNT_TX_FRAMES), 0);
}

static void ping__stops_when_the_peer_leaves_or_the_vpod_changes(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct ualink_ping *result = every_port_to(test, 1);
	struct ueth_ping *ping = begin(sim, result);

	ueth_ping_send_round(ping);
	sim_run(sim, SIM_MS);
	fixture_join(test, sim->nodes[0]->endpoint.accel, 0, FIXTURE_VPOD, BIT(0));
	ueth_ping_send_round(ping);
	sim_join(sim, 0, FIXTURE_VPOD + 1);
	ueth_ping_send_round(ping);
	ueth_ping_end(ping);
	expect_path(test, result, 0, 1, 1);
}

/* Turns node 0's probe into what node @source would send back on @port. */
static void answer_as(struct sim *sim, const struct sk_buff *probe, u16 source, unsigned int port,
		      u64 flip)
{
	const struct ueth_route route = { .vpod = FIXTURE_VPOD, .source = source };
	struct sk_buff *skb = ueth_frame_alloc(&route, port, UETH_RESET, sizeof(struct ueth_reset));
	const struct ueth_request *request = ueth_body(probe);

	KUNIT_ASSERT_NOT_NULL(sim->test, skb);
	((struct ueth_reset *)ueth_body(skb))->context = request->context ^ cpu_to_be64(flip);
	ueth_frame_add_crc(skb);
	sim_deliver(sim, 0, port, skb);
}

static void answer__counts_only_from_the_peer_and_path_that_were_asked(struct kunit *test)
{
	struct sim *sim = sim_start(test, 3, 9000, 1);
	struct ualink_ping *result = every_port_to(test, 1);
	struct ueth_ping *ping = begin(sim, result);
	struct sk_buff *probe;
	unsigned int bit;

	sim_set_all(sim, &(struct sim_link) { .loss = 100 });
	sim->record = true;
	ueth_ping_send_round(ping);
	probe = skb_peek(&sim->recording);

	answer_as(sim, probe, 2, 0, 0);
	answer_as(sim, probe, 1, 1, 0);
	for (bit = 0; bit < 64; bit++)
		answer_as(sim, probe, 1, 0, BIT_ULL(bit));
	KUNIT_EXPECT_EQ(test, ping->awaited, SIM_PORTS);
	answer_as(sim, probe, 1, 0, 0);
	ueth_ping_end(ping);
	expect_path(test, result, 0, 1, 1);
}

/* A driver that has no ping of its own ignores the mark. */
static void ping__is_answered_without_its_mark(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct ualink_ping *result = every_port_to(test, 1);
	struct ueth_ping *ping = begin(sim, result);
	struct sk_buff *skb;

	ueth_ping_send_round(ping);
	skb_queue_walk(&sim->wire, skb) {
		((struct ueth_request *)ueth_body(skb))->ping = 0;
		skb_trim(skb, skb->len - UETH_CRC_LEN);
		ueth_frame_add_crc(skb);
	}
	sim_run(sim, SIM_MS);
	ueth_ping_end(ping);
	expect_path(test, result, 0, 1, 1);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 1, UALINK_CNT_RX_BAD_CONTEXT), SIM_PORTS);
}

static void run__ends_without_answers_and_on_stop(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct ueth_endpoint *endpoint = &sim->nodes[0]->endpoint;
	struct ualink_ping *result = every_port_to(test, 1);

	KUNIT_EXPECT_EQ(test, ueth_ping_run(endpoint, result), 0);
	expect_path(test, result, 0, ROUNDS, 0);
	ueth_endpoint_stop(endpoint);
	KUNIT_EXPECT_EQ(test, ueth_ping_run(endpoint, result), -ENODEV);
	KUNIT_EXPECT_TRUE(test, list_empty(&endpoint->pings));
}

static struct kunit_case ping_cases[] = {
	KUNIT_CASE(ping__tells_the_paths_apart_and_leaves_no_peer),
	KUNIT_CASE(ping__disturbs_no_context_and_wakes_no_peer),
	KUNIT_CASE(ping__gets_no_answer_from_another_vpod),
	KUNIT_CASE(ping__stops_when_the_peer_leaves_or_the_vpod_changes),
	KUNIT_CASE(answer__counts_only_from_the_peer_and_path_that_were_asked),
	KUNIT_CASE(ping__is_answered_without_its_mark),
	KUNIT_CASE(run__ends_without_answers_and_on_stop),
	{}
};

static struct kunit_suite ping_suite = {
	.name = "ualink_eth_ping",
	.exit = sim_exit,
	.test_cases = ping_cases,
};

kunit_test_suite(ping_suite);
