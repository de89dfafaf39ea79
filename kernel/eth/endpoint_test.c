// SPDX-License-Identifier: GPL-2.0-only
/* Frames that have a right CRC but forged or nonsensical contents. */

#include "sim_test.h"

#define MUTATIONS 3000

static void update_crc(struct sk_buff *skb)
{
	skb_trim(skb, sizeof(struct ueth_header) + ueth_body_length(skb));
	ueth_frame_add_crc(skb);
}

/* Offsets from the Ethernet header. */
#define AT_HEADER(field)	(ETH_HLEN + offsetof(struct ueth_header, field))
#define AT_BODY			(ETH_HLEN + sizeof(struct ueth_header))
#define AT_REQUEST(field)	(AT_BODY + offsetof(struct ueth_request, field))
#define AT_WINDOW		(AT_BODY + sizeof(struct ueth_request))
#define AT_ATOMIC		(AT_WINDOW + sizeof(struct ueth_record) + sizeof(__be64))

static const struct forgery {
	const char *what;
	enum ualink_counter reason;
	struct {
		u8 at;
		u8 flip;
	} changes[2];
} forgeries[] = {
	{ "plane", UALINK_CNT_RX_WRONG_DESTINATION, { { 2, 1 } } },
	{ "destination", UALINK_CNT_RX_WRONG_DESTINATION, { { AT_HEADER(destination) + 1, 2 } } },
	{ "source address", UALINK_CNT_RX_BAD_SOURCE, { { 11, 2 } } },
	{ "source ID", UALINK_CNT_RX_BAD_SOURCE, { { AT_HEADER(source) + 1, 2 } } },
	{ "ID above 1023", UALINK_CNT_RX_BAD_SOURCE, { { 10, 4 }, { AT_HEADER(source), 4 } } },
	{ "outsider", UALINK_CNT_RX_NOT_MEMBER, { { 11, 8 }, { AT_HEADER(source) + 1, 8 } } },
	{ "other member", UALINK_CNT_RX_BAD_CONTEXT, { { 11, 2 }, { AT_HEADER(source) + 1, 2 } } },
	{ "vPod", UALINK_CNT_RX_WRONG_VPOD, { { AT_HEADER(vpod), 1 } } },
	{ "version", UALINK_CNT_RX_UNSUPPORTED, { { AT_HEADER(version), 3 } } },
	{ "encrypted", UALINK_CNT_RX_UNSUPPORTED, { { AT_HEADER(flags), 2 } } },
	{ "context", UALINK_CNT_RX_BAD_CONTEXT, { { AT_REQUEST(context), 1 } } },
	{ "sequence", UALINK_CNT_RX_MALFORMED, { { AT_REQUEST(sequence), 1 } } },
	{ "no window", UALINK_CNT_RX_MALFORMED, { { AT_WINDOW, UETH_WINDOW ^ UETH_SKIP } } },
	{ "atomic's length", UALINK_CNT_RX_MALFORMED, { { AT_ATOMIC + 3, 1 } } },
	{ "handle", UALINK_CNT_RX_BAD_HANDLE, { { AT_WINDOW + 8, 1 } } },
	{ "address", UALINK_CNT_RX_BAD_ACCESS, { { AT_ATOMIC + 8, 1 } } },
	{ "alignment", UALINK_CNT_RX_BAD_ACCESS, { { AT_ATOMIC + 15, 4 } } },
	{ "nothing", UALINK_CNT_RX_FRAMES },
};

static void describe_forgery(const struct forgery *forgery, char *text)
{
	strscpy(text, forgery->what, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(forgery, forgeries, describe_forgery);

static void receive__refuses_a_forgery_for_its_reason(struct kunit *test)
{
	const struct forgery *forgery = test->param_value;
	struct sim *sim = sim_start(test, 3, 9000, 1);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);
	struct sk_buff *skb = sim_copy(sim, sim_intercept_add(client));
	u64 before = sim_counter(sim, 1, forgery->reason);
	unsigned int port = sim_port_of(skb), i;

	for (i = 0; i < ARRAY_SIZE(forgery->changes); i++)
		skb_mac_header(skb)[forgery->changes[i].at] ^= forgery->changes[i].flip;
	update_crc(skb);
	sim_deliver(sim, 1, port, skb);

	KUNIT_EXPECT_EQ(test, sim_counter(sim, 1, forgery->reason), before + 1);
	KUNIT_EXPECT_EQ(test, !memchr_inv(client->window->memory->base, 0, SIM_WINDOW),
			forgery->reason != UALINK_CNT_RX_FRAMES);
}

static void import__with_a_wrong_handle_leaves_no_peer(struct kunit *test)
{
	struct sim *sim = sim_start(test, 3, 9000, 1);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHTS_ALL);

	client->endpoint = &sim->nodes[2]->endpoint;
	client->remote.handle.hi++;
	KUNIT_EXPECT_EQ(test, sim_import(client), -ENOENT);
	KUNIT_EXPECT_NULL(test, rcu_access_pointer(sim->nodes[1]->endpoint.peers[2]));

	client->remote.handle.hi--;
	sim_join(sim, 2, FIXTURE_VPOD + 1);
	KUNIT_EXPECT_EQ(test, sim_import(client), -ETIMEDOUT);
	sim_join(sim, 2, FIXTURE_VPOD);
	KUNIT_EXPECT_EQ(test, sim_import(client), 0);
}

static void mutate(struct sim *sim, struct sk_buff *skb)
{
	unsigned int length = ueth_body_length(skb), changes = 1 + sim_random(sim, 3);
	u8 *body = ueth_body(skb);

	if (!sim_random(sim, 8))
		ueth_header(skb)->type = sim_random(sim, UETH_RESET + 2);
	if (!sim_random(sim, 8))
		ueth_frame_trim(skb, ALIGN_DOWN(sim_random(sim, length + 1), UETH_ALIGN));
	while (changes--)
		body[sim_random(sim, min(length, 128U))] ^= BIT(sim_random(sim, 8));
	update_crc(skb);
}

/* A member that lies can break its own traffic, but not a window's rights or the kernel. */
static void receive__survives_a_peer_that_sends_nonsense(struct kunit *test)
{
	struct sim *sim = sim_start(test, 2, 1500, 1);
	struct sim_client *client = sim_client(sim, 0, 1, UALINK_RIGHT_READ);
	struct sim_client *back = sim_client(sim, 1, 0, UALINK_RIGHTS_ALL);
	unsigned int sent = 0;

	sim->forging = true;
	while (sent < MUTATIONS) {
		struct sim_client *user = sim_random(sim, 2) ? client : back;
		u8 opcode = UALINK_OP_LOAD + sim_random(sim, 3);
		u32 until = sim->now + SIM_MS;

		sim_start_op(user, sim_op(user, opcode, 0, opcode == UALINK_OP_ATOMIC ? 8 : 300));
		while (sim->now != until) {
			struct sk_buff *skb = skb_peek(&sim->wire);
			unsigned int i;

			for (i = 0; skb && !ueth_header(skb)->source && i < 10; i++, sent++) {
				struct sk_buff *copy = sim_copy(sim, skb);

				mutate(sim, copy);
				sim_deliver(sim, 1, sim_port_of(copy), copy);
			}
			sim_step(sim, until);
		}

		/* Start afresh, so that the next lies are again close to the truth. */
		fixture_join(test, sim->nodes[1]->endpoint.accel, 1, FIXTURE_VPOD, BIT(1));
		sim_join(sim, 1, FIXTURE_VPOD);
		sim_run(sim, SIM_MS);
		KUNIT_ASSERT_EQ(test, sim_import(client), 0);
		KUNIT_ASSERT_EQ(test, sim_import(back), 0);
	}

	KUNIT_EXPECT_NULL(test, memchr_inv(client->window->memory->base, 0, SIM_WINDOW));
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_MALFORMED), 0);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_BAD_ACCESS), 0);
	sim_drain(client);
	sim_drain(back);
	sim_verify(back, 20);
}

static struct kunit_case endpoint_cases[] = {
	KUNIT_CASE_PARAM(receive__refuses_a_forgery_for_its_reason, forgery_gen_params),
	KUNIT_CASE(import__with_a_wrong_handle_leaves_no_peer),
	KUNIT_CASE(receive__survives_a_peer_that_sends_nonsense),
	{}
};

static struct kunit_suite endpoint_suite = {
	.name = "ualink_eth_endpoint",
	.exit = sim_exit,
	.test_cases = endpoint_cases,
};

kunit_test_suite(endpoint_suite);
