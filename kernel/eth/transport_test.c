// SPDX-License-Identifier: GPL-2.0-only
/* Operations run exactly once and in the promised order, or fail in bounded time. */

#include "receiver.h"
#include "sim_test.h"

static const struct sim_link clean, dead = { .loss = 100 };

static void expect_outcome(struct kunit *test, const struct ualink_op *op, u8 status, bool unknown)
{
	KUNIT_EXPECT_EQ(test, op->status, status);
	KUNIT_EXPECT_EQ(test, op->touched, unknown);
}

static void submit__packs_a_batch_into_one_frame(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	unsigned int before = client->sim->frames, i;
	LIST_HEAD(ops);

	for (i = 0; i < UETH_MAX_TRANSACTIONS; i++)
		list_add_tail(&sim_op(client, UALINK_OP_ATOMIC, 0, 8)->node, &ops);
	sim_submit(client, &ops);
	sim_drain(client);
	KUNIT_EXPECT_EQ(test, sim_word(client), UETH_MAX_TRANSACTIONS);
	KUNIT_EXPECT_EQ(test, client->sim->frames - before, 2);
}

static void submit__pipelines_atomics_on_one_word(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct ualink_op *ops[UETH_MIN_CREDIT];
	u32 start = client->sim->now;
	unsigned int i;

	/* Each frame overtakes the one before, yet all take a single round trip. */
	for (i = 0; i < ARRAY_SIZE(ops); i++) {
		sim_set_all(client->sim, &(struct sim_link) { .delay = 200 - 10 * i });
		ops[i] = sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));
	}
	sim_drain(client);
	for (i = 0; i < ARRAY_SIZE(ops); i++)
		KUNIT_EXPECT_EQ(test, ops[i]->value, i);
	KUNIT_EXPECT_LT(test, client->sim->now - start, 400);
}

/* Buffers are reused, so padding that is not cleared would leak an earlier frame. */
static void submit__sends_no_stale_bytes(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct ualink_op *op = sim_op(client, UALINK_OP_STORE, 0, UETH_MAX_DATA);
	struct sk_buff *skb;
	u8 *records, *end;

	memset(op->buffer, 0xee, op->length);
	sim_start_op(client, op);
	sim_drain(client);

	client->sim->record = true;
	sim_start_op(client, sim_op(client, UALINK_OP_STORE, 101, UETH_MAX_DATA - 10));
	skb = skb_peek(&client->sim->recording);
	records = ueth_body(skb) + sizeof(struct ueth_request) + 3 * sizeof(u64);
	end = ueth_body(skb) + ueth_body_length(skb);
	KUNIT_EXPECT_NULL(test, memchr(records, 0xee, end - records));
	sim_drain(client);
}

static void transport__repeats_nothing_on_a_clean_wire(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	/* Each way takes between one and two times its least. */
	sim_set_all(client->sim, &(struct sim_link) { .jitter = 50 });
	sim_verify(client, 400);
	KUNIT_EXPECT_GT(test, sim_counter(client->sim, 1, UALINK_CNT_RX_REORDERED), 0);
	KUNIT_EXPECT_EQ(test, sim_counter(client->sim, 0, UALINK_CNT_TX_RETRANSMITS), 0);
	KUNIT_EXPECT_EQ(test, sim_counter(client->sim, 0, UALINK_CNT_TX_PROBES), 0);
}

struct faulty_run {
	u64 seed;
	unsigned int mtu;
	struct sim_link link;
};

static const struct faulty_run faulty_runs[] = {
	{ 1, 1500, { 5, 5, 5, 0, 500 } },
	{ 2, 9000, { 5, 5, 5, 0, 500 } },
	{ 3, 1500, { 5, 20, 2, 0, 8000 } },
	{ 4, 9000, { 5, 20, 2, 0, 8000 } },
	{ 5, UETH_MIN_MTU, { 10, 10, 10, 100, 100 } },
	{ 6, 9000, { 30, 30, 10, 0, 2000 } },
};

static void describe_run(const struct faulty_run *run, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "seed %llu, MTU %u, loss %u%%", run->seed, run->mtu,
		 run->link.loss);
}

KUNIT_ARRAY_PARAM(faulty, faulty_runs, describe_run);

static void transport__runs_each_operation_once_on_a_faulty_wire(struct kunit *test)
{
	const struct faulty_run *run = test->param_value;
	struct sim *sim = sim_start(test, 2, run->mtu, run->seed);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);

	sim_set_all(sim, &run->link);
	sim_verify(client, 600);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 0, UALINK_CNT_TX_RETRANSMITS), 0);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_DUPLICATES), 0);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_REORDERED), 0);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_BAD_CRC), 0);
}

static void transport__keeps_windows_apart_within_a_frame(struct kunit *test)
{
	struct sim_client *live = sim_start_pair(test);
	struct sim_client *revoked = sim_client(live->sim, 0, 1, UALINK_RIGHTS_ALL);
	struct ualink_op *ops[4];
	LIST_HEAD(batch);
	unsigned int i;

	ualink_window_revoke(revoked->window);
	for (i = 0; i < ARRAY_SIZE(ops); i++) {
		ops[i] = sim_op(i % 2 ? live : revoked, UALINK_OP_ATOMIC, 0, 8);
		ops[i]->owner = &live->owner;
		list_add_tail(&ops[i]->node, &batch);
	}
	sim_submit(live, &batch);
	sim_drain(live);

	expect_outcome(test, ops[2], UALINK_STATUS_REVOKED, false);
	KUNIT_EXPECT_EQ(test, ops[3]->status, UALINK_STATUS_OK);
	KUNIT_EXPECT_EQ(test, ops[3]->value, 1);
	KUNIT_EXPECT_EQ(test, sim_word(revoked), 0);
}

static void store__fails_even_if_the_refusal_is_lost(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHT_READ);
	struct ualink_op *op;

	op = sim_start_op(client, sim_op(client, UALINK_OP_STORE, 0, 8));
	sim_set_all(sim, &dead);
	sim_run(sim, SIM_MS);
	sim_set_all(sim, &clean);
	sim_drain(client);
	expect_outcome(test, op, UALINK_STATUS_DENIED, false);
	KUNIT_EXPECT_EQ(test, sim_counter(client->sim, 1, UALINK_CNT_RX_BAD_ACCESS), 1);
}

static void store__is_unknown_if_revoked_halfway(struct kunit *test)
{
	struct sim_client *client = sim_client(sim_start(test, 2, UETH_MIN_MTU, 1), 0, 1,
					       UALINK_RIGHTS_ALL);
	struct ualink_op *op = sim_start_op(client, sim_op(client, UALINK_OP_STORE, 0, SIM_WINDOW));

	sim_run(client->sim, 75);
	ualink_window_revoke(client->window);
	sim_drain(client);
	expect_outcome(test, op, UALINK_STATUS_REVOKED, true);
}

static void expire__knows_that_nothing_left_without_carrier(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);

	sim_set_all(client->sim, &(struct sim_link) { .no_carrier = true });
	expect_outcome(test, sim_add(client), UALINK_STATUS_TIMED_OUT, false);
	KUNIT_EXPECT_GE(test, client->longest_stall, ueth_timeout_ms * SIM_MS);

	sim_set_all(client->sim, &clean);
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
}

static void expire__cancels_what_it_abandons(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct sim *sim = client->sim;

	sim_set_all(sim, &dead);
	sim->record = true;
	expect_outcome(test, sim_add(client), UALINK_STATUS_TIMED_OUT, true);
	sim->record = false;

	sim_set_all(sim, &clean);
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
	sim_replay(sim);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 1, UALINK_CNT_RX_DUPLICATES), 1);
}

static void expire__takes_no_forgotten_frame_for_done(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct sim *sim = client->sim;
	struct ualink_op *lost, *arrived;

	sim_set_all(sim, &dead);
	lost = sim_start_op(client, sim_op(client, UALINK_OP_STORE, 0, 8));
	sim_set_all(sim, &clean);
	arrived = sim_start_op(client, sim_op(client, UALINK_OP_STORE, 8, 8));
	sim_set_all(sim, &dead);
	sim_run(sim, SIM_MS);

	/* The target's clock runs far ahead, so that it gives up first. */
	sim->now += UETH_LINGER_TIME / NSEC_PER_USEC;
	ueth_lane_expire(sim_lane(sim, 1, 0));
	sim->now -= UETH_LINGER_TIME / NSEC_PER_USEC;
	KUNIT_ASSERT_FALSE(test, sim_peer(sim, 1, 0)->active);

	sim_set_all(sim, &clean);
	sim_drain(client);
	expect_outcome(test, lost, UALINK_STATUS_TIMED_OUT, true);
	expect_outcome(test, arrived, UALINK_STATUS_TIMED_OUT, true);
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
}

static void orphans__leave_their_buffers_alone(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct ualink_op *load, *store;

	memset(client->window->memory->base, 0xaa, 8);
	sim_set_all(client->sim, &dead);
	load = sim_start_op(client, sim_op(client, UALINK_OP_LOAD, 0, 8));
	store = sim_start_op(client, sim_op(client, UALINK_OP_STORE, 8, 8));
	client->owner.closed = true;
	memset(store->buffer, 0xbb, 8);

	sim_set_all(client->sim, &clean);
	sim_drain(client);
	KUNIT_EXPECT_NULL(test, memchr_inv(load->buffer, 0, 8));
	KUNIT_EXPECT_NULL(test, memchr_inv(client->window->memory->base + 8, 0, 8));
}

static void idle__shrinks_sends_nothing_and_remembers(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct sim *sim = client->sim;
	unsigned int frames;

	sim->record = true;
	sim_set_plane(sim, 0, &dead);
	sim_stream(client, 50 * SIM_MS);
	KUNIT_EXPECT_TRUE(test, sim_peer(sim, 0, 1)->active && sim_peer(sim, 1, 0)->active);

	frames = sim->frames;
	sim_run(sim, 2 * SIM_IDLE_TIME);
	KUNIT_EXPECT_FALSE(test, sim_peer(sim, 0, 1)->active || sim_peer(sim, 1, 0)->active);
	KUNIT_EXPECT_LE(test, sim_peer(sim, 0, 1)->memory, 1024);
	sim_run(sim, 100 * SIM_SECOND);
	KUNIT_EXPECT_EQ(test, sim->frames - frames, 1);

	frames = sim_word(client);
	sim_replay(sim);
	KUNIT_EXPECT_EQ(test, sim_word(client), frames);
	sim_verify(client, 50);
}

/* As a reboot would, but the windows stay, so that only the context guards them. */
static void forget_peer(struct sim *sim, u16 id)
{
	fixture_join(sim->test, sim->nodes[id]->endpoint.accel, id, FIXTURE_VPOD, BIT(id));
	sim_join(sim, id, FIXTURE_VPOD);
}

static void context__dies_with_the_targets_memory(struct kunit *test)
{
	struct sim_client *client = sim_start_pair(test);
	struct sim *sim = client->sim;

	sim->record = true;
	sim_add(client);
	forget_peer(sim, 1);
	sim->record = false;
	expect_outcome(test, sim_add(client), UALINK_STATUS_PEER_RESET, true);
	expect_outcome(test, sim_add(client), UALINK_STATUS_PEER_RESET, false);
	sim_replay(sim);

	KUNIT_ASSERT_EQ(test, sim_import(client), 0);
	sim_replay(sim);
	KUNIT_EXPECT_EQ(test, sim_add(client)->value, 1);
}

static void context__dies_with_the_initiators_memory(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 9000, 1);
	struct sim_client *client;

	/* The recording has an import, and an add that never arrived. */
	sim->record = true;
	client = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);
	sim_add(client);
	sim_set_all(sim, &dead);
	sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));
	forget_peer(sim, 0);
	sim_drain(client);
	sim->record = false;

	sim_set_all(sim, &clean);
	KUNIT_ASSERT_EQ(test, sim_import(client), 0);
	sim_replay(sim);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
	KUNIT_EXPECT_EQ(test, sim_add(client)->status, UALINK_STATUS_OK);
	KUNIT_EXPECT_EQ(test, sim_word(client), 2);
}

static void configure__fails_only_the_leavers_operations(struct kunit *test)
{
	struct sim *sim = sim_start(test, 3, 9000, 1);
	struct sim_client *stays = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);
	struct sim_client *leaves = sim_client(sim, 0, 2, UALINK_RIGHTS_ALL);
	struct ualink_op *kept = sim_start_op(stays, sim_op(stays, UALINK_OP_ATOMIC, 0, 8));
	struct ualink_op *cut = sim_start_op(leaves, sim_op(leaves, UALINK_OP_ATOMIC, 0, 8));

	fixture_join(test, sim->nodes[0]->endpoint.accel, 0, FIXTURE_VPOD, BIT(0) | BIT(1));
	KUNIT_EXPECT_EQ(test, leaves->running, 0);
	expect_outcome(test, cut, UALINK_STATUS_NOT_MEMBER, true);
	sim_drain(stays);
	KUNIT_EXPECT_EQ(test, kept->status, UALINK_STATUS_OK);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 0, UALINK_CNT_TX_RETRANSMITS), 0);
}

static struct kunit_case transport_cases[] = {
	KUNIT_CASE(submit__packs_a_batch_into_one_frame),
	KUNIT_CASE(submit__pipelines_atomics_on_one_word),
	KUNIT_CASE(submit__sends_no_stale_bytes),
	KUNIT_CASE(transport__repeats_nothing_on_a_clean_wire),
	KUNIT_CASE_PARAM(transport__runs_each_operation_once_on_a_faulty_wire, faulty_gen_params),
	KUNIT_CASE(transport__keeps_windows_apart_within_a_frame),
	KUNIT_CASE(store__fails_even_if_the_refusal_is_lost),
	KUNIT_CASE(store__is_unknown_if_revoked_halfway),
	KUNIT_CASE(expire__knows_that_nothing_left_without_carrier),
	KUNIT_CASE(expire__cancels_what_it_abandons),
	KUNIT_CASE(expire__takes_no_forgotten_frame_for_done),
	KUNIT_CASE(orphans__leave_their_buffers_alone),
	KUNIT_CASE(idle__shrinks_sends_nothing_and_remembers),
	KUNIT_CASE(context__dies_with_the_targets_memory),
	KUNIT_CASE(context__dies_with_the_initiators_memory),
	KUNIT_CASE(configure__fails_only_the_leavers_operations),
	{}
};

static struct kunit_suite transport_suite = {
	.name = "ualink_eth_transport",
	.exit = sim_exit,
	.test_cases = transport_cases,
};

kunit_test_suite(transport_suite);
