// SPDX-License-Identifier: GPL-2.0-only
/* Reads, writes and atomics on a window's memory, which its owner's CPUs use too. */

#include <linux/atomic.h>
#include <linux/instrumented.h>
#include <linux/sizes.h>
#include <linux/ualink_provider.h>
#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#endif

#include "window.h"

#define WORD	sizeof(u64)
#define BLOCK	(4 * WORD)

/* How often an atomic may lose its word to another CPU before it fails. */
#define MAX_ATOMIC_TRIES 256

/* The widest access that is aligned at @shared and stays within @length. */
static size_t access_width(const void *shared, size_t length)
{
	return 1UL << min(__ffs((unsigned long)shared | WORD), __fls(length));
}

static __always_inline void store_unit(void *shared, const void *from, size_t width)
{
	if (width == sizeof(u64))
		WRITE_ONCE(*(u64 *)shared, get_unaligned((const u64 *)from));
	else if (width == sizeof(u32))
		WRITE_ONCE(*(u32 *)shared, get_unaligned((const u32 *)from));
	else if (width == sizeof(u16))
		WRITE_ONCE(*(u16 *)shared, get_unaligned((const u16 *)from));
	else
		WRITE_ONCE(*(u8 *)shared, *(const u8 *)from);
}

static __always_inline void load_unit(void *to, const void *shared, size_t width)
{
	if (width == sizeof(u64))
		put_unaligned(READ_ONCE(*(const u64 *)shared), (u64 *)to);
	else if (width == sizeof(u32))
		put_unaligned(READ_ONCE(*(const u32 *)shared), (u32 *)to);
	else if (width == sizeof(u16))
		put_unaligned(READ_ONCE(*(const u16 *)shared), (u16 *)to);
	else
		*(u8 *)to = READ_ONCE(*(const u8 *)shared);
}

/*
 * Copies whole words as fast as memcpy(), where the CPU has a way that still moves each aligned
 * word in one access. Returns the number of bytes copied, which may be zero.
 */
static size_t copy_words_fast(void *to, const void *from, size_t length)
{
#ifdef CONFIG_X86_64
	size_t words = length / WORD;

	if (length >= SZ_1K && cpu_feature_enabled(X86_FEATURE_ERMS)) {
		instrument_write(to, length);
		instrument_read(from, length);
		asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
		return ALIGN_DOWN(length, WORD);
	}
#endif
	return 0;
}

/**
 * ualink_copy_in() - copy into memory that a program may be reading
 * @shared: the destination, in a program's view
 * @from: the source
 * @length: number of bytes
 *
 * Unlike memcpy(), this writes each aligned word of up to 8 bytes in one access, so a CPU
 * that polls the word never sees it torn.
 *
 * Context: Any context.
 */
void ualink_copy_in(void *shared, const void *from, size_t length)
{
	while (length) {
		size_t width = access_width(shared, length);

		if (width == WORD && length >= BLOCK) {
			size_t done = copy_words_fast(shared, from, length);

			length -= done;
			shared += done;
			from += done;
			for (; length >= BLOCK; length -= BLOCK, shared += BLOCK, from += BLOCK) {
				store_unit(shared, from, WORD);
				store_unit(shared + WORD, from + WORD, WORD);
				store_unit(shared + 2 * WORD, from + 2 * WORD, WORD);
				store_unit(shared + 3 * WORD, from + 3 * WORD, WORD);
			}
			continue;
		}
		store_unit(shared, from, width);
		shared += width;
		from += width;
		length -= width;
	}
}
EXPORT_SYMBOL_GPL(ualink_copy_in);

/**
 * ualink_copy_out() - copy from memory that a program may be writing
 * @to: the destination
 * @shared: the source, in a program's view
 * @length: number of bytes
 *
 * Reads each aligned word of up to 8 bytes in one access.
 *
 * Context: Any context.
 */
void ualink_copy_out(void *to, const void *shared, size_t length)
{
	while (length) {
		size_t width = access_width(shared, length);

		if (width == WORD && length >= BLOCK) {
			size_t done = copy_words_fast(to, shared, length);

			length -= done;
			shared += done;
			to += done;
			for (; length >= BLOCK; length -= BLOCK, shared += BLOCK, to += BLOCK) {
				load_unit(to, shared, WORD);
				load_unit(to + WORD, shared + WORD, WORD);
				load_unit(to + 2 * WORD, shared + 2 * WORD, WORD);
				load_unit(to + 3 * WORD, shared + 3 * WORD, WORD);
			}
			continue;
		}
		load_unit(to, shared, width);
		shared += width;
		to += width;
		length -= width;
	}
}
EXPORT_SYMBOL_GPL(ualink_copy_out);

/**
 * ualink_window_check() - check rights, bounds and alignment, and access nothing
 * @window: the window, from ualink_window_enter()
 * @right: one UALINK_RIGHT_*
 * @offset: where in the window
 * @length: number of bytes
 *
 * For a provider that makes one access in several parts.
 *
 * Context: Process or softirq context.
 * Return: An &enum ualink_status.
 */
u8 ualink_window_check(const struct ualink_window *window, u32 right, u64 offset, u64 length)
{
	return ualink_check_access(window->rights, window->memory->length, right, offset, length);
}
EXPORT_SYMBOL_GPL(ualink_window_check);

/**
 * ualink_window_read() - check rights and bounds, and load from a window
 * @window: the window, from ualink_window_enter()
 * @offset: where in the window
 * @to: the destination
 * @length: number of bytes
 *
 * Context: Process or softirq context.
 * Return: An &enum ualink_status. On failure nothing was accessed.
 */
u8 ualink_window_read(struct ualink_window *window, u64 offset, void *to, size_t length)
{
	u8 status = ualink_window_check(window, UALINK_RIGHT_READ, offset, length);

	if (status == UALINK_STATUS_OK)
		ualink_copy_out(to, window->memory->base + offset, length);
	return status;
}
EXPORT_SYMBOL_GPL(ualink_window_read);

/**
 * ualink_window_write() - check rights and bounds, and store to a window
 * @window: the window, from ualink_window_enter()
 * @offset: where in the window
 * @from: the source
 * @length: number of bytes
 *
 * Context: Process or softirq context.
 * Return: An &enum ualink_status. On failure nothing was accessed.
 */
u8 ualink_window_write(struct ualink_window *window, u64 offset, const void *from, size_t length)
{
	u8 status = ualink_window_check(window, UALINK_RIGHT_WRITE, offset, length);

	if (status == UALINK_STATUS_OK)
		ualink_copy_in(window->memory->base + offset, from, length);
	return status;
}
EXPORT_SYMBOL_GPL(ualink_window_write);

/* The new value of a word of @bits bits. The caller drops any bits above those. */
static u64 atomic_result(u8 atomic_op, unsigned int bits, u64 word,
			 const struct ualink_sqe_atomic *operands)
{
	u64 mask = GENMASK_ULL(bits - 1, 0);
	u64 operand = operands->operand & mask;

	switch (atomic_op) {
	case UALINK_ATOMIC_ADD:
		return word + operand;
	case UALINK_ATOMIC_AND:
		return word & operand;
	case UALINK_ATOMIC_OR:
		return word | operand;
	case UALINK_ATOMIC_XOR:
		return word ^ operand;
	case UALINK_ATOMIC_SMIN:
		return min(sign_extend64(word, bits - 1), sign_extend64(operand, bits - 1));
	case UALINK_ATOMIC_SMAX:
		return max(sign_extend64(word, bits - 1), sign_extend64(operand, bits - 1));
	case UALINK_ATOMIC_UMIN:
		return min(word, operand);
	case UALINK_ATOMIC_UMAX:
		return max(word, operand);
	case UALINK_ATOMIC_CSWAP:
		return word == (operands->compare & mask) ? operand : word;
	default:
		return operand;
	}
}

static u64 word_from_memory(u64 raw, size_t length)
{
	return length == sizeof(u32) ? le32_to_cpu((__force __le32)raw) :
				       le64_to_cpu((__force __le64)raw);
}

static u64 word_to_memory(u64 word, size_t length)
{
	return length == sizeof(u32) ? (__force u32)cpu_to_le32(word) :
				       (__force u64)cpu_to_le64(word);
}

/*
 * The owner's CPUs can keep changing the word, and this may run in softirq context, so the
 * tries are limited.
 */
static u8 atomic_by_cmpxchg(void *word, size_t length, u8 atomic_op,
			    const struct ualink_sqe_atomic *operands, u64 *found)
{
	u64 raw = length == sizeof(u32) ? READ_ONCE(*(u32 *)word) : READ_ONCE(*(u64 *)word);
	unsigned int tries;

	for (tries = 0; tries < MAX_ATOMIC_TRIES; tries++) {
		u64 expected = raw, next;

		*found = word_from_memory(raw, length);
		next = atomic_result(atomic_op, BITS_PER_BYTE * length, *found, operands);
		next = word_to_memory(next, length);
		raw = length == sizeof(u32) ? cmpxchg((u32 *)word, expected, next) :
					      cmpxchg((u64 *)word, expected, next);
		if (raw == expected)
			return UALINK_STATUS_OK;
	}
	return UALINK_STATUS_TIMED_OUT;
}

/* Counters and locks are the words that CPUs fight over, and their atomics need no loop. */
static bool atomic_by_instruction(void *word, size_t length, u8 atomic_op,
				  const struct ualink_sqe_atomic *operands, u64 *found)
{
	bool narrow = length == sizeof(u32);
	u64 operand = operands->operand;

	if (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
		return false;

	switch (atomic_op) {
	case UALINK_ATOMIC_ADD:
		*found = narrow ? (u32)atomic_fetch_add(operand, word) :
				  (u64)atomic64_fetch_add(operand, word);
		return true;
	case UALINK_ATOMIC_SWAP:
		*found = narrow ? xchg((u32 *)word, operand) : xchg((u64 *)word, operand);
		return true;
	case UALINK_ATOMIC_CSWAP:
		/* A cmpxchg() that finds another value orders nothing, so order both sides. */
		smp_mb__before_atomic();
		*found = narrow ? cmpxchg((u32 *)word, operands->compare, operand) :
				  cmpxchg((u64 *)word, operands->compare, operand);
		smp_mb__after_atomic(); /* as above */
		return true;
	default:
		return false;
	}
}

/**
 * ualink_window_atomic() - check rights, bounds and alignment, and run an atomic
 * @window: the window, from ualink_window_enter()
 * @offset: where in the window
 * @length: 4 or 8
 * @atomic_op: &enum ualink_atomic_op
 * @operands: its operands
 * @found: out: the word's earlier value
 *
 * Context: Process or softirq context.
 * Return: An &enum ualink_status: UALINK_STATUS_TIMED_OUT if other CPUs kept changing the
 * word. On failure nothing was changed.
 */
u8 ualink_window_atomic(struct ualink_window *window, u64 offset, size_t length, u8 atomic_op,
			const struct ualink_sqe_atomic *operands, u64 *found)
{
	void *word;
	u8 status;

	if (!ualink_atomic_valid(atomic_op, length))
		return UALINK_STATUS_INVALID;
	status = ualink_window_check(window, UALINK_RIGHT_ATOMIC, offset, length);
	if (status != UALINK_STATUS_OK)
		return status;

	word = window->memory->base + offset;
	if (atomic_by_instruction(word, length, atomic_op, operands, found))
		return UALINK_STATUS_OK;
	return atomic_by_cmpxchg(word, length, atomic_op, operands, found);
}
EXPORT_SYMBOL_GPL(ualink_window_atomic);
