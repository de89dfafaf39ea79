// SPDX-License-Identifier: GPL-2.0-only
/* Bounds, rights and arithmetic of accesses to a window's memory. */

#include "mock_test.h"

#define LENGTH 100

static u8 atomic_one(struct ualink_window *window, u64 offset, size_t length, u8 atomic_op)
{
	const struct ualink_sqe_atomic operands = { 1 };
	u64 found;

	return ualink_window_atomic(window, offset, length, atomic_op, &operands, &found);
}

static void copy__moves_exactly_its_bytes_at_every_alignment(struct kunit *test)
{
	u8 pattern[96] __aligned(8), in[96] __aligned(8), out[96], expected[96];
	unsigned int start, length, i;

	for (i = 0; i < sizeof(pattern); i++)
		pattern[i] = i + 1;

	for (start = 0; start < 16; start++) {
		for (length = 0; length <= 80; length++) {
			memset(expected, 0, sizeof(expected));
			memcpy(expected + start, pattern + start, length);
			memset(in, 0, sizeof(in));
			memset(out, 0, sizeof(out));

			ualink_copy_in(in + start, pattern + start, length);
			ualink_copy_out(out + start, pattern + start, length);
			KUNIT_ASSERT_EQ(test, memcmp(in, expected, sizeof(in)), 0);
			KUNIT_ASSERT_EQ(test, memcmp(out, expected, sizeof(out)), 0);
		}
	}
}

static void write__outside_the_window_touches_nothing(struct kunit *test)
{
	static const u64 offsets[] = { LENGTH - 7, LENGTH, U64_MAX, U64_MAX - 7, 1ULL << 57 };
	struct ualink_window *window = fixture_window(test, mock_accel(test, 0), LENGTH,
						      UALINK_RIGHTS_ALL);
	u64 ones = U64_MAX;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(offsets); i++)
		KUNIT_EXPECT_EQ(test, ualink_window_write(window, offsets[i], &ones, sizeof(ones)),
				UALINK_STATUS_OUT_OF_RANGE);
	KUNIT_EXPECT_NULL(test, memchr_inv(window->memory->base, 0, PAGE_SIZE));
	KUNIT_EXPECT_EQ(test, ualink_window_write(window, LENGTH - 8, &ones, sizeof(ones)),
			UALINK_STATUS_OK);
}

static void access__needs_its_own_right(struct kunit *test)
{
	u64 word = 0;
	u32 rights;

	for (rights = 1; rights <= UALINK_RIGHTS_ALL; rights++) {
		struct ualink_window *window = fixture_window(test, mock_accel(test, 0), 8, rights);

		KUNIT_EXPECT_EQ(test, ualink_window_read(window, 0, &word, 8),
				rights & UALINK_RIGHT_READ ? 0 : UALINK_STATUS_DENIED);
		KUNIT_EXPECT_EQ(test, ualink_window_write(window, 0, &word, 8),
				rights & UALINK_RIGHT_WRITE ? 0 : UALINK_STATUS_DENIED);
		KUNIT_EXPECT_EQ(test, atomic_one(window, 0, 8, UALINK_ATOMIC_ADD),
				rights & UALINK_RIGHT_ATOMIC ? 0 : UALINK_STATUS_DENIED);
	}
}

static void atomic__needs_an_aligned_word_and_a_known_operation(struct kunit *test)
{
	struct ualink_window *window = fixture_window(test, mock_accel(test, 0), LENGTH,
						      UALINK_RIGHTS_ALL);

	KUNIT_EXPECT_EQ(test, atomic_one(window, 4, 8, UALINK_ATOMIC_ADD),
			UALINK_STATUS_MISALIGNED);
	KUNIT_EXPECT_EQ(test, atomic_one(window, 2, 4, UALINK_ATOMIC_ADD),
			UALINK_STATUS_MISALIGNED);
	KUNIT_EXPECT_EQ(test, atomic_one(window, 0, 2, UALINK_ATOMIC_ADD),
			UALINK_STATUS_INVALID);
	KUNIT_EXPECT_EQ(test, atomic_one(window, 0, 8, 0),
			UALINK_STATUS_INVALID);
	KUNIT_EXPECT_NULL(test, memchr_inv(window->memory->base, 0, LENGTH));
}

static void atomic__computes_in_its_width_and_signedness(struct kunit *test)
{
	/* A 4-byte atomic works on the low half, and must leave the high half alone. */
	static const struct {
		u8 op, length;
		u64 before, operand, compare, after;
	} cases[] = {
		{ UALINK_ATOMIC_ADD, 8, 0xffffffff, 1, 0, 0x100000000 },
		{ UALINK_ATOMIC_ADD, 4, 0x5ffffffff, 0x700000001, 0, 0x500000000 },
		{ UALINK_ATOMIC_AND, 4, 0x50000000c, 0xa, 0, 0x500000008 },
		{ UALINK_ATOMIC_OR, 8, 0xc, 0x10000000a, 0, 0x10000000e },
		{ UALINK_ATOMIC_XOR, 8, 0xc, 0xa, 0, 0x6 },
		{ UALINK_ATOMIC_SMIN, 4, 1, 0xffffffff, 0, 0xffffffff },
		{ UALINK_ATOMIC_SMIN, 8, 1, 0xffffffff, 0, 1 },
		{ UALINK_ATOMIC_SMIN, 8, 1, U64_MAX, 0, U64_MAX },
		{ UALINK_ATOMIC_SMAX, 4, 0x80000000, 1, 0, 1 },
		{ UALINK_ATOMIC_SMAX, 8, U64_MAX, 1, 0, 1 },
		{ UALINK_ATOMIC_UMIN, 4, 0x80000000, 0x100000001, 0, 1 },
		{ UALINK_ATOMIC_UMIN, 8, U64_MAX, 1, 0, 1 },
		{ UALINK_ATOMIC_UMAX, 4, 2, 0x100000001, 0, 2 },
		{ UALINK_ATOMIC_UMAX, 8, 1, U64_MAX, 0, U64_MAX },
		{ UALINK_ATOMIC_SWAP, 4, 0x500000001, 0x700000002, 0, 0x500000002 },
		{ UALINK_ATOMIC_CSWAP, 4, 0x500000001, 9, 0x700000001, 0x500000009 },
		{ UALINK_ATOMIC_CSWAP, 8, 0x500000001, 9, 1, 0x500000001 },
		{ UALINK_ATOMIC_CSWAP, 8, 0x500000001, 9, 0x500000001, 9 },
	};
	struct ualink_window *window = fixture_window(test, mock_accel(test, 0), 8,
						      UALINK_RIGHT_ATOMIC);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct ualink_sqe_atomic operands = { cases[i].operand, cases[i].compare };
		u64 found;

		put_unaligned_le64(cases[i].before, window->memory->base);
		KUNIT_ASSERT_EQ(test, ualink_window_atomic(window, 0, cases[i].length, cases[i].op,
							   &operands, &found), UALINK_STATUS_OK);
		KUNIT_EXPECT_EQ_MSG(test, get_unaligned_le64(window->memory->base), cases[i].after,
				    "case %u", i);
		KUNIT_EXPECT_EQ_MSG(test, found,
				    cases[i].before & GENMASK_ULL(8 * cases[i].length - 1, 0),
				    "case %u", i);
	}
}

static struct kunit_case access_cases[] = {
	KUNIT_CASE(copy__moves_exactly_its_bytes_at_every_alignment),
	KUNIT_CASE(write__outside_the_window_touches_nothing),
	KUNIT_CASE(access__needs_its_own_right),
	KUNIT_CASE(atomic__needs_an_aligned_word_and_a_known_operation),
	KUNIT_CASE(atomic__computes_in_its_width_and_signedness),
	{}
};

static struct kunit_suite access_suite = {
	.name = "ualink_access",
	.init = mock_init,
	.exit = mock_exit,
	.test_cases = access_cases,
};

kunit_test_suite(access_suite);
