// SPDX-License-Identifier: GPL-2.0-only
/*
 * A member's real frames, changed at random and then given a right CRC or tag.
 *
 * The debug kernel spends several times longer on allocating a frame than the
 * driver does on refusing it. So one buffer is used again for as long as the
 * driver gives it back; a reference too many or too few still shows.
 */

#include "cipher.h"
#include "key.h"
#include "knobs_test.h"
#include "sim_test.h"

#define MALFORMED_PER_PART	5000
#define MAX_FRAME		512
#define MAX_CORPUS		32

struct fuzzer {
	struct sim *sim;
	struct ueth_key *key;		/* node 0's, or NULL in a plain vPod */
	struct sk_buff *corpus[MAX_CORPUS];
	unsigned int corpus_size;
	struct sk_buff *skb;
};

static bool one_in(struct fuzzer *fuzzer, u32 count)
{
	return !sim_random(fuzzer->sim, count);
}

static void submit_some(struct sim_client *client, unsigned int count)
{
	LIST_HEAD(ops);

	while (count--) {
		u8 opcode = UALINK_OP_LOAD + sim_random(client->sim, 3);
		u64 length = opcode == UALINK_OP_ATOMIC ? 8 : 1 + sim_random(client->sim, 40);
		u64 offset = SIM_WINDOW - 40 - 8 * sim_random(client->sim, 64);

		list_add_tail(&sim_op(client, opcode, offset, length)->node, &ops);
	}
	sim_submit(client, &ops);
}

/* Node 0's frames are recorded and lost, so node 1 still waits for the ACKs among them. */
static struct sim_client *record_corpus(struct fuzzer *fuzzer, u32 rights)
{
	struct sim_client *client, *back;
	struct sim *sim = fuzzer->sim;
	struct sk_buff *skb;
	unsigned int i;

	sim->record = true;
	client = sim_client(sim, 0, 1, rights);
	back = sim_client(sim, 1, 0, UALINK_RIGHTS_ALL);
	for (i = 0; i < SIM_PORTS; i++)
		sim->nodes[0]->links[i].loss = 100;
	for (i = 0; i < 12; i++)
		submit_some(client, 1 + i % 4);
	for (i = 0; i < 2; i++)
		submit_some(back, 3);
	sim_run(sim, SIM_MS / 2);
	sim->record = false;
	sim_set_all(sim, &(struct sim_link) { .loss = 100 });

	skb_queue_walk(&sim->recording, skb) {
		KUNIT_ASSERT_LT(sim->test, fuzzer->corpus_size, MAX_CORPUS);
		fuzzer->corpus[fuzzer->corpus_size++] = skb;
		if (!fuzzer->key)
			continue;
		local_bh_disable();
		KUNIT_EXPECT_EQ(sim->test, ueth_cipher_decrypt(fuzzer->key->cipher, skb), 0);
		local_bh_enable();
	}
	return client;
}

/* Spoils a record's kind, operation or length. */
static void spoil_record(struct fuzzer *fuzzer, struct sk_buff *skb)
{
	u8 *at = ueth_body(skb) + sizeof(struct ueth_request);
	u8 *end = ueth_body(skb) + ueth_body_length(skb);

	for (;;) {
		const struct ueth_record *record = (const void *)at;
		unsigned int size = sizeof(*record);

		size += ueth_payload_size(record->kind, record->atomic_op,
					  be16_to_cpu(record->length));
		if (at + size >= end || one_in(fuzzer, 3))
			break;
		at += size;
	}
	if (one_in(fuzzer, 8))
		at[sim_random(fuzzer->sim, 4)] ^= BIT(sim_random(fuzzer->sim, 4));
	else
		at[2 * sim_random(fuzzer->sim, 2)] ^= 1 + sim_random(fuzzer->sim, U8_MAX);
}

static void spoil(struct fuzzer *fuzzer, struct sk_buff *skb)
{
	bool is_request = ueth_header(skb)->type == UETH_REQUEST;
	struct ueth_request *request = ueth_body(skb);
	unsigned int length = ueth_body_length(skb);
	struct sim *sim = fuzzer->sim;
	u8 *body = ueth_body(skb);

	/* A repeat, or a frame of an earlier era, would not be parsed. */
	if (is_request) {
		u64 floor = sim_lane(sim, 1, 0)->floor + 1;

		request->era = cpu_to_be32(sim_lane(sim, 1, 0)->served_era);
		request->floor = cpu_to_be64(floor);
		request->sequence = cpu_to_be64(floor + sim_random(sim, 2 * UETH_BLOCK));
		if (!one_in(fuzzer, 32))
			spoil_record(fuzzer, skb);
	}
	while (one_in(fuzzer, is_request ? 4 : 2))
		body[sim_random(sim, length)] ^= BIT(sim_random(sim, 8));

	if (one_in(fuzzer, is_request ? 4 : 2))
		ueth_frame_trim(skb, ALIGN_DOWN(sim_random(sim, length), UETH_ALIGN));
	if (one_in(fuzzer, 32))
		ueth_header(skb)->type = sim_random(sim, UETH_RESET + 2);
}

/* Mostly requests, which have the most to parse. */
static const struct sk_buff *pick(struct fuzzer *fuzzer)
{
	const struct sk_buff *skb;

	do {
		skb = fuzzer->corpus[sim_random(fuzzer->sim, fuzzer->corpus_size)];
	} while (ueth_header(skb)->type != UETH_REQUEST && !one_in(fuzzer, 6));
	return skb;
}

static void send_one(struct fuzzer *fuzzer)
{
	struct sim *sim = fuzzer->sim;
	const struct sk_buff *good = pick(fuzzer);
	struct sk_buff *skb = fuzzer->skb;

	if (!skb) {
		skb = alloc_skb(MAX_FRAME, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(sim->test, skb);
		skb_reset_mac_header(skb);
		skb_reserve(skb, ETH_HLEN);
		fuzzer->skb = skb;
	}
	skb_trim(skb, 0);
	skb_put(skb, good->len - ueth_trailer_length(good));
	memcpy(skb_mac_header(skb), skb_mac_header(good), ETH_HLEN + skb->len);
	if (!one_in(fuzzer, 32))
		ueth_header(skb)->flags &= ~UETH_ACK_NOW;
	spoil(fuzzer, skb);

	rcu_read_lock_bh();
	if (fuzzer->key)
		ueth_key_encrypt(fuzzer->key, skb);
	else
		ueth_frame_add_crc(skb);
	if (one_in(fuzzer, 32))
		skb->data[sim_random(sim, skb->len)] ^= BIT(sim_random(sim, 8));
	ueth_rx_frame(&sim->nodes[1]->endpoint, sim_port_of(good), skb_get(skb));
	rcu_read_unlock_bh();

	if (skb_shared(skb)) {
		consume_skb(skb);
		fuzzer->skb = NULL;
		sim_await_work(sim, 1);
	}
}

static void receive__refuses_mutants_and_keeps_to_the_rights(struct kunit *test)
{
	unsigned long part = (unsigned long)test->param_value;
	struct sim *sim = sim_start(test, 2, 9000, ((u64)ueth_fuzz_seed << 16) + part);
	u32 rights = part % 2 ? UALINK_RIGHT_READ : UALINK_RIGHTS_ALL;
	struct fuzzer fuzzer = { .sim = sim };
	struct sim_client *client;
	unsigned int sent = 0;

	/* The cipher is slow here, and all behind it is the same. */
	if (part % 10 == 2) {
		sim_encrypt(sim);
		fuzzer.key = sim->nodes[0]->endpoint.accel->config->keys[0].priv;
	}
	client = record_corpus(&fuzzer, rights);
	while (sim_counter(sim, 1, UALINK_CNT_RX_MALFORMED) < MALFORMED_PER_PART) {
		KUNIT_ASSERT_LT(test, sent++, 10 * MALFORMED_PER_PART);
		send_one(&fuzzer);
		if (sent % 64 == 0)
			cond_resched();
	}
	consume_skb(fuzzer.skb);

	kunit_info(test, "fuzz: %s, %u sent, %llu whole, %llu malformed\n",
		   fuzzer.key ? "encrypted" : "plain", sent,
		   sim_counter(sim, 1, UALINK_CNT_RX_FRAMES),
		   sim_counter(sim, 1, UALINK_CNT_RX_MALFORMED));
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_FRAMES), sent / 2);
	KUNIT_EXPECT_EQ(test, !memchr_inv(client->window->memory->base, 0, SIM_WINDOW),
			rights == UALINK_RIGHT_READ);
}

/* In parts, because KUnit gives a case five minutes. */
static const void *next_part(const void *previous, char *description)
{
	unsigned long part = (unsigned long)previous + 1;

	snprintf(description, KUNIT_PARAM_DESC_SIZE, "part %lu", part);
	return part <= ueth_fuzz_parts ? (const void *)part : NULL;
}

static struct kunit_case fuzz_cases[] = {
	KUNIT_CASE_PARAM(receive__refuses_mutants_and_keeps_to_the_rights, next_part),
	{}
};

static struct kunit_suite fuzz_suite = {
	.name = "ualink_eth_fuzz",
	.exit = sim_exit,
	.test_cases = fuzz_cases,
};

kunit_test_suite(fuzz_suite);
