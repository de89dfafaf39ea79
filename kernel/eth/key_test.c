// SPDX-License-Identifier: GPL-2.0-only
/* Encrypted vPods. */

#include "cipher.h"
#include "key.h"
#include "replay.h"
#include "sim_test.h"

static const struct sim_link clean;

/* A RESET from 1 to 2 in lane 5 under key 1, made from the documentation with OpenSSL. */
static const u8 known_frame[] = {
	0x02, 0x55, 0x00, 0x00, 0x00, 0x02, 0x02, 0x55, 0x00, 0x00, 0x00, 0x01, 0x88, 0xb5,
	0x22, 0x00, 0x05, 0xf0, 0x02, 0x06, 0x02, 0x50, 0x00, 0x08, 0x00, 0x01, 0x00, 0x02,
	0x00, 0x00, 0x00, 0x07, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08,
	0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18,
	0xaf, 0x8a, 0xa5, 0xca, 0x91, 0xfe, 0x85, 0xcd,
	0xf1, 0x7d, 0x51, 0x30, 0x53, 0xe5, 0x2a, 0xda,
	0xe6, 0x67, 0xfe, 0x4e, 0x38, 0x2a, 0xee, 0xc7,
};

static struct sim *start_encrypted(struct kunit *test)
{
	struct sim *sim = sim_start(test, 3, 9000, 1);

	sim_encrypt(sim);
	return sim;
}

static struct sim_client *start_pair(struct kunit *test)
{
	return sim_client(start_encrypted(test), 0, 1, UALINK_RIGHTS_ALL);
}

static const struct ualink_config *config_of(struct sim *sim, u16 id)
{
	return sim->nodes[id]->endpoint.accel->config;
}

static struct ueth_key *key_of(struct sim *sim, u16 id)
{
	return config_of(sim, id)->keys[0].priv;
}

static struct sk_buff *make_known_frame(void)
{
	struct sk_buff *skb = alloc_skb(sizeof(known_frame), GFP_ATOMIC);

	skb_put_data(skb, known_frame, sizeof(known_frame));
	skb_reset_mac_header(skb);
	skb_pull(skb, ETH_HLEN);
	return skb;
}

/* Consumes the frame, which must raise this counter of the node that it is addressed to. */
static void expect_counted(struct sim *sim, struct sk_buff *skb, enum ualink_counter counter)
{
	u16 id = eth_hdr(skb)->h_dest[ETH_ALEN - 1];
	u64 before = sim_counter(sim, id, counter);

	sim_deliver(sim, id, sim_port_of(skb), skb);
	KUNIT_EXPECT_EQ_MSG(sim->test, sim_counter(sim, id, counter), before + 1, "counter %d",
			    counter);
}

static void replay__accepts_each_counter_once_within_the_window(struct kunit *test)
{
	const unsigned int span = 8 * UETH_REPLAY_WINDOW;
	struct ueth_replay *replay = kunit_kzalloc(test, sizeof(*replay), GFP_KERNEL);
	bool *seen = kunit_kzalloc(test, 2 * span, GFP_KERNEL);
	const u64 first = BIT_ULL(62) + 5;
	struct rnd_state random;
	unsigned int newest = UETH_REPLAY_WINDOW + 100;

	KUNIT_ASSERT_TRUE(test, replay && seen);
	prandom_seed_state(&random, 1);
	seen[newest] = ueth_replay_accept(replay, first + newest);
	while (newest < span) {
		u32 dice = prandom_u32_state(&random), at;
		bool expected;

		if (dice % 4)
			at = newest - dice / 4 % (UETH_REPLAY_WINDOW + 100);
		else
			at = newest + dice / 4 % (dice % 2048 ? 9 : 2 * UETH_REPLAY_WINDOW);
		expected = !seen[at] && at + UETH_REPLAY_WINDOW > newest;
		KUNIT_ASSERT_EQ(test, ueth_replay_accept(replay, first + at), expected);
		seen[at] = true;
		newest = max(newest, at);
	}
}

static void receive__takes_the_documented_bytes_and_no_others(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	struct ueth_source *spare = key_of(sim, 2)->spare;
	unsigned int bit;

	/* From the end of the ESUN header on. */
	for (bit = 32; bit < (sizeof(known_frame) - ETH_HLEN) * 8; bit++) {
		struct sk_buff *skb = make_known_frame();

		skb->data[bit / 8] ^= BIT(bit % 8);
		sim_deliver(sim, 2, 0, skb);
	}
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 2, UALINK_CNT_RX_FRAMES), 0);
	KUNIT_EXPECT_NULL(test, rcu_access_pointer(key_of(sim, 2)->sources[1]));
	KUNIT_EXPECT_PTR_EQ(test, key_of(sim, 2)->spare, spare);
	expect_counted(sim, make_known_frame(), UALINK_CNT_RX_FRAMES);
}

static void receive__runs_a_frame_once_and_only_at_its_destination(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sk_buff *add = sim_intercept_add(client), *skb;
	struct sim *sim = client->sim;

	skb = sim_copy(sim, add);
	eth_hdr(skb)->h_dest[ETH_ALEN - 1] = 2;
	ueth_header(skb)->destination = cpu_to_be16(2);
	expect_counted(sim, skb, UALINK_CNT_RX_BAD_TAG);

	/* Neither may keep the true frame out. */
	skb = sim_copy(sim, add);
	be64_add_cpu(&ueth_header(skb)->counter, 2 * UETH_REPLAY_WINDOW);
	expect_counted(sim, skb, UALINK_CNT_RX_BAD_TAG);
	skb = sim_copy(sim, add);
	be64_add_cpu(&ueth_header(skb)->incarnation, 1);
	expect_counted(sim, skb, UALINK_CNT_RX_BAD_TAG);

	skb = sim_copy(sim, add);
	ueth_header(skb)->key_slot = 1;
	expect_counted(sim, skb, UALINK_CNT_RX_NO_KEY);
	KUNIT_EXPECT_EQ(test, sim_word(client), 0);

	expect_counted(sim, sim_copy(sim, add), UALINK_CNT_RX_FRAMES);
	expect_counted(sim, sim_copy(sim, add), UALINK_CNT_RX_REPLAYED);
	/* The same secret again is the same key, and remembers. */
	sim_set_keys(sim, 1, 1, 0, 1, 1);
	expect_counted(sim, sim_copy(sim, add), UALINK_CNT_RX_REPLAYED);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
}

static void receive__leaves_a_clone_encrypted(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	struct sk_buff *skb = make_known_frame();

	expect_counted(sim, skb_clone(skb, GFP_KERNEL), UALINK_CNT_RX_FRAMES);
	KUNIT_EXPECT_EQ(test, memcmp(skb_mac_header(skb), known_frame, sizeof(known_frame)), 0);
	kfree_skb(skb);
}

/* The known frame, with its body and tag in a page. */
static struct sk_buff *make_paged_frame(struct page *page)
{
	const unsigned int linear = ETH_HLEN + sizeof(struct ueth_header);
	const unsigned int paged = sizeof(known_frame) - linear;
	struct sk_buff *skb = make_known_frame();

	skb_trim(skb, sizeof(struct ueth_header));
	memcpy(page_address(page), known_frame + linear, paged);
	get_page(page);
	skb_add_rx_frag(skb, 0, page, 0, paged, PAGE_SIZE);
	return skb;
}

static void decrypt__works_in_a_fragment_unless_it_is_shared(struct kunit *test)
{
	const u64 plain = 0x1122334455667788;
	struct ueth_key *key = key_of(start_encrypted(test), 2);
	struct page *page = alloc_page(GFP_KERNEL);
	unsigned int shared;

	KUNIT_ASSERT_NOT_NULL(test, page);
	for (shared = 0; shared < 2; shared++) {
		struct crypto_aead *cipher = ueth_cipher_alloc();
		struct sk_buff *skb = make_paged_frame(page);

		KUNIT_EXPECT_EQ(test, ueth_cipher_derive(cipher, key->secret, key->vpod, 1,
							 0x0102030405060708), 0);
		skb_shinfo(skb)->flags = shared ? SKBFL_SHARED_FRAG : 0;
		local_bh_disable();
		KUNIT_EXPECT_EQ(test, ueth_cipher_decrypt(cipher, skb), 0);
		local_bh_enable();
		KUNIT_EXPECT_EQ(test, get_unaligned_be64(page_address(page)) == plain, !shared);
		kfree_skb(skb);
		crypto_free_aead(cipher);
	}
	put_page(page);
}

/* An encrypted RESET from node 0 to node 1. */
static struct sk_buff *make_in_lane(struct sim *sim, u8 lane)
{
	const struct ueth_route route = { FIXTURE_VPOD, 0, 1, true, lane };
	struct sk_buff *skb = ueth_frame_alloc(&route, 0, UETH_RESET, sizeof(struct ueth_reset));

	KUNIT_ASSERT_NOT_NULL(sim->test, skb);
	memset(ueth_body(skb), 0, sizeof(struct ueth_reset));
	local_bh_disable();
	KUNIT_EXPECT_EQ(sim->test, ueth_key_encrypt(key_of(sim, 0), skb), 0);
	local_bh_enable();
	return skb;
}

static void receive__lets_one_lane_overtake_another_by_any_distance(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	struct sk_buff *late = make_in_lane(sim, 1), *too_late = make_in_lane(sim, 2);

	KUNIT_EXPECT_TRUE(test, ueth_header(late)->counter == ueth_header(too_late)->counter);
	KUNIT_EXPECT_NE(test, get_unaligned_le64(ueth_body(late)),
			get_unaligned_le64(ueth_body(too_late)));
	atomic64_add(UETH_REPLAY_WINDOW, &key_of(sim, 0)->sent[2][1]);
	expect_counted(sim, make_in_lane(sim, 2), UALINK_CNT_RX_FRAMES);
	expect_counted(sim, late, UALINK_CNT_RX_FRAMES);
	expect_counted(sim, too_late, UALINK_CNT_RX_REPLAYED);
}

static void receive__refuses_plain_frames(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sim *sim = client->sim;

	sim_join(sim, 2, FIXTURE_VPOD + 1);
	sim_join(sim, 2, FIXTURE_VPOD);
	client->endpoint = &sim->nodes[2]->endpoint;
	KUNIT_EXPECT_EQ(test, sim_import(client), -ETIMEDOUT);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_NOT_ENCRYPTED), 0);
	sim_set_keys(sim, 2, 1, 0, 1, 1);
	KUNIT_EXPECT_EQ(test, sim_import(client), 0);
}

static void receive__never_goes_back_to_an_old_incarnation(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sk_buff *unseen = sim_intercept_add(client);
	struct sim *sim = client->sim;
	u64 before = key_of(sim, 0)->incarnation;

	sim_join(sim, 0, FIXTURE_VPOD + 1);
	sim_join(sim, 0, FIXTURE_VPOD);
	sim_set_keys(sim, 0, 1, 0, 1, 1);
	KUNIT_EXPECT_GT(test, key_of(sim, 0)->incarnation, before);
	sim_set_all(sim, &clean);
	KUNIT_ASSERT_EQ(test, sim_import(client), 0);

	expect_counted(sim, sim_copy(sim, unseen), UALINK_CNT_RX_OLD_INCARNATION);
	KUNIT_EXPECT_EQ(test, sim_add(client)->value, 0);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
}

static void receive__defers_few_frames_of_a_sender_and_still_hears_another(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	struct ueth_endpoint *endpoint = &sim->nodes[2]->endpoint;
	struct sk_buff *skb;
	unsigned int i;

	/* The worker is this CPU's, so it waits until all have come. */
	rcu_read_lock_bh();
	for (i = 0; i < UETH_DEFERRED_PER_SENDER + 10; i++) {
		skb = make_known_frame();
		eth_hdr(skb)->h_source[ETH_ALEN - 1] = 0;
		ueth_header(skb)->source = 0;
		ueth_rx_frame(endpoint, 0, skb);
	}
	ueth_rx_frame(endpoint, 0, make_known_frame());
	rcu_read_unlock_bh();
	sim_await_work(sim, 2);

	KUNIT_EXPECT_EQ(test, sim_counter(sim, 2, UALINK_CNT_RX_KEY_BACKLOG), 10);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 2, UALINK_CNT_RX_BAD_TAG), UETH_DEFERRED_PER_SENDER);
	KUNIT_EXPECT_EQ(test, sim_counter(sim, 2, UALINK_CNT_RX_FRAMES), 1);
}

/* Offers @count frames of a sender, and returns how many were taken. */
static unsigned int defer_some(struct ueth_key *key, u16 sender, unsigned int count)
{
	unsigned int taken = 0;

	while (count--) {
		struct sk_buff *skb = make_known_frame();

		ueth_header(skb)->source = cpu_to_be16(sender);
		if (ueth_key_defer(key, 0, skb))
			taken++;
		else
			kfree_skb(skb);
	}
	return taken;
}

static void defer__has_a_bound_for_all_senders_but_room_for_each(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	unsigned int sender, taken = 0;

	rcu_read_lock_bh();
	for (sender = 0; sender < UETH_DEFERRED_PER_KEY / UETH_DEFERRED_PER_SENDER; sender++)
		taken += defer_some(key_of(sim, 2), sender, UETH_DEFERRED_PER_SENDER);
	KUNIT_EXPECT_EQ(test, taken, UETH_DEFERRED_PER_KEY);
	KUNIT_EXPECT_EQ(test, defer_some(key_of(sim, 2), sender, 3), 1);
	rcu_read_unlock_bh();
	sim_await_work(sim, 2);
}

static void send__hides_the_payload_and_repeats_no_counter(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct ualink_op *op = sim_op(client, UALINK_OP_STORE, 0, SIM_WINDOW);
	struct sim *sim = client->sim;
	struct sk_buff *skb;
	u64 last = 0;

	memset(op->buffer, 0xee, op->length);
	sim_set_all(sim, &(struct sim_link) { .loss = 30 });
	sim->record = true;
	sim_start_op(client, op);
	sim_drain(client);
	KUNIT_EXPECT_NULL(test, memchr_inv(client->window->memory->base, 0xee, SIM_WINDOW));
	KUNIT_EXPECT_GT(test, sim_counter(sim, 0, UALINK_CNT_TX_RETRANSMITS), 0);

	skb_queue_walk(&sim->recording, skb) {
		const char *bytes = (const char *)skb->data;

		KUNIT_EXPECT_NULL(test, strnstr(bytes, "\xee\xee\xee\xee\xee\xee", skb->len));
		KUNIT_EXPECT_GT(test, be64_to_cpu(ueth_header(skb)->counter), last);
		last = be64_to_cpu(ueth_header(skb)->counter);
	}
}

static void send__waits_for_a_send_key(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sim *sim = client->sim;
	unsigned int frames = sim->frames;
	struct ualink_op *op;

	sim_set_keys(sim, 0, 1, 0, 0, 0);
	op = sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));
	sim_run(sim, SIM_SECOND);
	KUNIT_EXPECT_EQ(test, sim->frames, frames);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 0, UALINK_CNT_TX_NO_KEY), 0);

	sim_set_keys(sim, 0, 1, 0, 1, 0);
	sim_drain(client);
	KUNIT_EXPECT_EQ(test, op->status, UALINK_STATUS_OK);
	KUNIT_EXPECT_EQ(test, sim_word(client), 1);
}

/* Returns whether a frame that node 0 made earlier leaves it now. */
static bool leaves(struct sim *sim, u32 vpod, bool encrypted)
{
	const struct ueth_route route = { vpod, 0, 1, encrypted };
	struct sk_buff *skb = ueth_frame_alloc(&route, 0, UETH_RESET, sizeof(struct ueth_reset));
	unsigned int frames = sim->frames;

	KUNIT_ASSERT_NOT_NULL(sim->test, skb);
	memset(ueth_body(skb), 0, sizeof(struct ueth_reset));
	rcu_read_lock_bh();
	ueth_tx_frame(&sim->nodes[0]->endpoint, 0, skb);
	rcu_read_unlock_bh();
	return sim->frames != frames;
}

static void send__drops_a_frame_that_a_change_of_vpod_overtook(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);

	KUNIT_EXPECT_TRUE(test, leaves(sim, FIXTURE_VPOD, true));
	KUNIT_EXPECT_FALSE(test, leaves(sim, FIXTURE_VPOD, false));
	sim_join(sim, 0, FIXTURE_VPOD + 1);
	KUNIT_EXPECT_FALSE(test, leaves(sim, FIXTURE_VPOD, true));
	sim_set_keys(sim, 0, 2, 0, 2, 2);
	KUNIT_EXPECT_FALSE(test, leaves(sim, FIXTURE_VPOD, true));
}

static void configure__keeps_makes_or_leaves_out_each_key(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sim *sim = client->sim;
	struct ualink_accel *accel = sim->nodes[1]->endpoint.accel;
	struct ueth_key *first = key_of(sim, 1);
	struct ualink_config *config;

	sim_set_keys(sim, 1, 1, 2, 2, 0);
	KUNIT_EXPECT_PTR_EQ(test, key_of(sim, 1), first);
	KUNIT_EXPECT_EQ(test, config_of(sim, 1)->keys[1].id, 0);
	KUNIT_EXPECT_EQ(test, config_of(sim, 1)->send_key, 0);
	sim_set_keys(sim, 1, 1, 2, 2, 2);
	KUNIT_EXPECT_EQ(test, config_of(sim, 1)->send_key, 2);
	KUNIT_EXPECT_FALSE(test, client->window->revoked);

	config = fixture_config(test, accel, 2, FIXTURE_VPOD, BIT(2));
	config->encrypted = true;
	config->keys[0].id = 1;
	config->keys[1].id = 2;
	KUNIT_ASSERT_EQ(test, fixture_apply(accel, config), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(accel->config->keys, 0, sizeof(accel->config->keys)));
}

static void configure__never_turns_a_vpod_plain(struct kunit *test)
{
	struct sim *sim = start_encrypted(test);
	struct ualink_accel *accel = sim->nodes[1]->endpoint.accel;
	struct ualink_config *plain = fixture_config(test, accel, 1, FIXTURE_VPOD, BIT(1));

	KUNIT_EXPECT_EQ(test, fixture_apply(accel, plain), -EINVAL);
	KUNIT_EXPECT_EQ(test, accel->config->send_key, 1);
}

static void rotation__loses_nothing_on_a_faulty_wire(struct kunit *test)
{
	struct sim_client *client = start_pair(test);
	struct sim *sim = client->sim;
	u64 slots[2] = { 1, 0 }, next, added = 0;
	unsigned int step, id;

	sim_set_all(sim, &(struct sim_link) {
		.loss = 5, .duplication = 10, .corruption = 5, .jitter = 300 });
	for (next = 2; next < 6; next++) {
		slots[(next - 1) % 2] = next;
		for (step = 0; step < 3; step++) {
			if (step == 2)
				slots[next % 2] = 0;
			for (id = 0; id < 2; id++, added++) {
				sim_start_op(client, sim_op(client, UALINK_OP_ATOMIC, 0, 8));
				sim_set_keys(sim, id, slots[0], slots[1], step ? next : next - 1,
					     step ? 0 : next);
				sim_run(sim, 100);
			}
		}
	}
	sim_drain(client);
	KUNIT_EXPECT_EQ(test, sim_word(client), added);
	sim_verify(client, 100);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_REPLAYED), 0);
	KUNIT_EXPECT_GT(test, sim_counter(sim, 1, UALINK_CNT_RX_BAD_TAG), 0);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE(replay__accepts_each_counter_once_within_the_window),
	KUNIT_CASE(receive__takes_the_documented_bytes_and_no_others),
	KUNIT_CASE(receive__runs_a_frame_once_and_only_at_its_destination),
	KUNIT_CASE(receive__leaves_a_clone_encrypted),
	KUNIT_CASE(decrypt__works_in_a_fragment_unless_it_is_shared),
	KUNIT_CASE(receive__lets_one_lane_overtake_another_by_any_distance),
	KUNIT_CASE(receive__refuses_plain_frames),
	KUNIT_CASE(receive__never_goes_back_to_an_old_incarnation),
	KUNIT_CASE(receive__defers_few_frames_of_a_sender_and_still_hears_another),
	KUNIT_CASE(defer__has_a_bound_for_all_senders_but_room_for_each),
	KUNIT_CASE(send__hides_the_payload_and_repeats_no_counter),
	KUNIT_CASE(send__waits_for_a_send_key),
	KUNIT_CASE(send__drops_a_frame_that_a_change_of_vpod_overtook),
	KUNIT_CASE(configure__keeps_makes_or_leaves_out_each_key),
	KUNIT_CASE(configure__never_turns_a_vpod_plain),
	KUNIT_CASE(rotation__loses_nothing_on_a_faulty_wire),
	{}
};

static struct kunit_suite key_suite = {
	.name = "ualink_eth_key",
	.exit = sim_exit,
	.test_cases = key_cases,
};

kunit_test_suite(key_suite);
