// SPDX-License-Identifier: GPL-2.0-only
/* The bytes of a frame, its CRC, and reading it from fragments. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "fragment.h"
#include "frame.h"

/* Written from the documentation, with a CRC from a bit-by-bit implementation. */
static const u8 known_frame[] = {
	0x02, 0x55, 0x01, 0x02, 0x03, 0xff, 0x02, 0x55, 0x01, 0x02, 0x00, 0x05, 0x88, 0xb5,
	0x22, 0x00, 0x05, 0xf0, 0x02, 0x06, 0x00, 0x50, 0x00, 0x08, 0x00, 0x05, 0x03, 0xff,
	0x0a, 0x0b, 0x0c, 0x0d, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
	0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x71, 0xec, 0x92, 0xa6,
};

static int frame_init(struct kunit *test)
{
	const struct ueth_route route = {
		.vpod = 0x0a0b0c0d, .source = 5, .destination = 1023, .lane = 5,
	};
	struct sk_buff *skb;

	skb = ueth_frame_alloc(&route, 0x0102, UETH_RESET, sizeof(struct ueth_reset));
	if (!skb)
		return -ENOMEM;
	put_unaligned_be64(0x1122334455667788, ueth_body(skb));
	ueth_frame_add_crc(skb);
	test->priv = skb;
	return 0;
}

static void frame_exit(struct kunit *test)
{
	kfree_skb(test->priv);
}

/* The first @length bytes of @page, in a linear part and fragments of random sizes. */
static struct sk_buff *cut_up(struct page *page, struct rnd_state *random, unsigned int *length)
{
	struct sk_buff *skb = alloc_skb(64, GFP_KERNEL);
	unsigned int i, size;

	skb_put_data(skb, page_address(page), prandom_u32_state(random) % 64);
	*length = skb->len;
	for (i = 0; i < 16; i++, *length += size) {
		size = 1 + prandom_u32_state(random) % (i % 2 ? 5 : 40);
		get_page(page);
		skb_add_rx_frag(skb, i, page, *length, size, size);
	}
	return skb;
}

static void fragments__read_as_one_piece_and_tear_no_word(struct kunit *test)
{
	struct page *page = alloc_page(GFP_KERNEL);
	const u8 *bytes = page_address(page);
	unsigned int round, offset, end, length;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, page_address(page), PAGE_SIZE);
	for (round = 0; round < 200; round++) {
		struct sk_buff *skb = cut_up(page, &random, &end);
		u64 to = prandom_u32_state(&random), bounce;

		offset = prandom_u32_state(&random) % end;
		end -= prandom_u32_state(&random) % (end - offset);
		KUNIT_EXPECT_EQ(test, ueth_frame_crc32c(skb, offset, end - offset),
				~crc32c(U32_MAX, bytes + offset, end - offset));
		for (; offset < end; offset += length, to += length) {
			const void *run;

			length = end - offset;
			run = ueth_frame_run(skb, offset, &length, to, &bounce);
			KUNIT_ASSERT_TRUE(test, length && offset + length <= end);
			KUNIT_EXPECT_EQ(test, memcmp(run, bytes + offset, length), 0);
			KUNIT_EXPECT_TRUE(test, offset + length == end || (to + length) % 8 == 0);
		}
		kfree_skb(skb);
	}
	put_page(page);
}

static void add_crc__gives_the_documented_bytes(struct kunit *test)
{
	struct sk_buff *skb = test->priv;

	KUNIT_ASSERT_EQ(test, ETH_HLEN + skb->len, sizeof(known_frame));
	KUNIT_EXPECT_EQ(test, memcmp(skb_mac_header(skb), known_frame, sizeof(known_frame)), 0);
}

static void verify__notices_any_flipped_bit_after_the_esun_header(struct kunit *test)
{
	struct sk_buff *skb = test->priv;
	unsigned int bit;

	for (bit = 0; bit < skb->len * 8; bit++) {
		skb->data[bit / 8] ^= BIT(bit % 8);
		KUNIT_EXPECT_EQ_MSG(test, !ueth_frame_verify(skb, false), bit < 32, "bit %u", bit);
		skb->data[bit / 8] ^= BIT(bit % 8);
	}
}

static void verify__accepts_padding_but_no_truncation(struct kunit *test)
{
	struct sk_buff *skb = skb_copy_expand(test->priv, 0, 4, GFP_KERNEL);
	unsigned int length = ((struct sk_buff *)test->priv)->len;

	KUNIT_ASSERT_NOT_NULL(test, skb);
	memset(skb_put(skb, 4), 0xee, 4);
	KUNIT_EXPECT_EQ(test, ueth_frame_verify(skb, false), 0);
	while (length--) {
		skb_trim(skb, length);
		KUNIT_EXPECT_EQ(test, ueth_frame_verify(skb, false), UALINK_CNT_RX_MALFORMED);
	}
	kfree_skb(skb);
}

static struct kunit_case frame_cases[] = {
	KUNIT_CASE(fragments__read_as_one_piece_and_tear_no_word),
	KUNIT_CASE(add_crc__gives_the_documented_bytes),
	KUNIT_CASE(verify__notices_any_flipped_bit_after_the_esun_header),
	KUNIT_CASE(verify__accepts_padding_but_no_truncation),
	{}
};

static struct kunit_suite frame_suite = {
	.name = "ualink_eth_frame",
	.init = frame_init,
	.exit = frame_exit,
	.test_cases = frame_cases,
};

kunit_test_suite(frame_suite);
