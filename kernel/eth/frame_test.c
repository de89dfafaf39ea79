// SPDX-License-Identifier: GPL-2.0-only
/* The bytes of a frame, and its CRC. */

#include <kunit/test.h>
#include <linux/crc32.h>
#include <linux/prandom.h>

#include "crc.h"
#include "frame.h"

/* Written from the documentation, with a CRC from a bit-by-bit implementation. */
static const u8 known_frame[] = {
	0x02, 0x55, 0x01, 0x02, 0x03, 0xff, 0x02, 0x55, 0x01, 0x02, 0x00, 0x05, 0x88, 0xb5,
	0x00, 0x00, 0x00, 0xf0, 0x01, 0x06, 0x00, 0x00, 0x00, 0x08, 0x00, 0x05, 0x03, 0xff,
	0x0a, 0x0b, 0x0c, 0x0d, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
	0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x8b, 0xbc, 0x75, 0x2b,
};

static int frame_init(struct kunit *test)
{
	const struct ueth_route route = { .vpod = 0x0a0b0c0d, .source = 5, .destination = 1023 };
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

static void crc__equals_the_librarys_at_any_length_and_alignment(struct kunit *test)
{
	const size_t longest = UETH_MAX_BODY + sizeof(struct ueth_header);
	u8 *data = kunit_kmalloc(test, longest + UETH_ALIGN, GFP_KERNEL);
	struct rnd_state random;
	size_t length;

	KUNIT_ASSERT_NOT_NULL(test, data);
	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, data, longest + UETH_ALIGN);
	for (length = 0; length <= longest; length += length < 200 ? 1 : 37) {
		const u8 *start = data + prandom_u32_state(&random) % UETH_ALIGN;

		KUNIT_ASSERT_EQ_MSG(test, ueth_crc32c(start, length),
				    ~__crc32c_le(U32_MAX, start, length), "%zu bytes", length);
	}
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
	KUNIT_CASE(crc__equals_the_librarys_at_any_length_and_alignment),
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
