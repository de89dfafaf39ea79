// SPDX-License-Identifier: GPL-2.0-only
/*
 * CRC-32C of a frame.
 *
 * With the library's routines alone, the CRC is most of the cost of a full frame
 * on an emulated CPU, where both table look-ups and the CRC instruction are slow.
 * So the frame is first shortened to a few words that have the same CRC, using
 * only shifts in registers, and the library does the rest.
 *
 * x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of the CRC's polynomial.
 * Hence the CRC stays the same if a bit is cleared, and instead added to the bits
 * 65, 155, 170, 195 and 209 places after it. That is done to 64 bits at a time.
 */

#include <linux/crc32.h>
#include <linux/ualink_provider.h>

#include "crc.h"

#define WORD	sizeof(u64)
#define REACH	4			/* words that a cleared word is added to */

/* Folds one word into those after it. @carry is what to XOR into it and the next three. */
static __always_inline void crc_fold_word(u64 *carry, const u8 *data)
{
	u64 word = get_unaligned_le64(data) ^ carry[0];

	carry[0] = carry[1] ^ (word << 1);
	carry[1] = carry[2] ^ (word >> 63) ^ (word << 27) ^ (word << 42);
	carry[2] = carry[3] ^ (word >> 37) ^ (word >> 22) ^ (word << 3) ^ (word << 17);
	carry[3] = (word >> 61) ^ (word >> 47);
}

/**
 * ueth_crc32c() - compute a CRC-32C
 * @data: the bytes, of any alignment
 * @length: number of bytes
 *
 * Return: The CRC, with the usual initial value and final inversion.
 */
u32 ueth_crc32c(const u8 *data, size_t length)
{
	/* A CRC that starts from all ones is one from zero, with the first 32 bits flipped. */
	u64 carry[REACH] = { U32_MAX };
	__le64 last[REACH];
	unsigned int i;

	if (length < sizeof(last))
		return ~__crc32c_le(U32_MAX, data, length);

	for (; length >= sizeof(last) + 4 * WORD; length -= 4 * WORD, data += 4 * WORD) {
		crc_fold_word(carry, data);
		crc_fold_word(carry, data + WORD);
		crc_fold_word(carry, data + 2 * WORD);
		crc_fold_word(carry, data + 3 * WORD);
	}

	for (i = 0; i < REACH; i++, length -= WORD, data += WORD)
		last[i] = cpu_to_le64(get_unaligned_le64(data) ^ carry[i]);
	return ~__crc32c_le(__crc32c_le(0, (u8 *)last, sizeof(last)), data, length);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_crc32c);
