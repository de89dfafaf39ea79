// SPDX-License-Identifier: Apache-2.0
// The kernel's types, arithmetic, bit operations and byte orders, on a 64-bit little-endian host.
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define __packed __attribute__((packed))
#define __aligned(n) __attribute__((aligned(n)))
#define __acquires(lock)
#define __releases(lock)
#define __force
#define __init
#define __rcu
#define __read_mostly
#define __LITTLE_ENDIAN_BITFIELD
#define IS_ENABLED(option) false
#undef static_assert
#define static_assert(condition, ...) _Static_assert(condition, #condition)

#define U8_MAX UINT8_MAX
#define U16_MAX UINT16_MAX
#define U32_MAX UINT32_MAX
#define U64_MAX (~0ULL)
#define SZ_1K 1024
#define SZ_2K (2 * SZ_1K)
#define SZ_4K (4 * SZ_1K)
#define SZ_16K (16 * SZ_1K)
#define SZ_32K (32 * SZ_1K)
#define SZ_64K (64 * SZ_1K)
#define NSEC_PER_USEC 1000L
#define NSEC_PER_MSEC 1000000L
#define NSEC_PER_SEC 1000000000L

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type*)((char*)(pointer) - offsetof(type, member)))
#define struct_size(pointer, member, count) \
  (sizeof(*(pointer)) + (count) * sizeof((pointer)->member[0]))
#define ALIGN_DOWN(x, a) ((x) & ~((typeof(x))(a) - 1))
#define ALIGN(x, a) ALIGN_DOWN((x) + ((typeof(x))(a) - 1), a)
#define IS_ALIGNED(x, a) (((x) & ((a) - 1)) == 0)
#define DIV_ROUND_UP(x, d) (((x) + (d) - 1) / (d))

#define SHIM_PASTE(a, b) a##b
#define SHIM_NAME(prefix, number) SHIM_PASTE(prefix, number)
#define SHIM_CHOOSE(x, order, y, a, b) \
  ({                                   \
    __auto_type a = (x);               \
    __auto_type b = (y);               \
    a order b ? a : b;                 \
  })
#define min(x, y) SHIM_CHOOSE(x, <, y, SHIM_NAME(x_, __COUNTER__), SHIM_NAME(y_, __COUNTER__))
#define max(x, y) SHIM_CHOOSE(x, >, y, SHIM_NAME(x_, __COUNTER__), SHIM_NAME(y_, __COUNTER__))
#define min3(x, y, z) min(min(x, y), z)
#define max3(x, y, z) max(max(x, y), z)
#define min_t(type, x, y) min((type)(x), (type)(y))
#define max_t(type, x, y) max((type)(x), (type)(y))
#define min_not_zero(x, y) (!(x) ? (y) : !(y) ? (x) : min(x, y))
#define clamp(x, low, high) min(max(x, low), high)
#define clamp_t(type, x, low, high) min_t(type, max_t(type, x, low), high)
#define swap(a, b)           \
  do {                       \
    typeof(a) swapped = (a); \
    (a) = (b);               \
    (b) = swapped;           \
  } while (0)

#define ERR_PTR(error) ((void*)(long)(error))
#define PTR_ERR(pointer) ((long)(pointer))
#define IS_ERR(pointer) ((unsigned long)(pointer) >= -4095UL)
#define IS_ERR_OR_NULL(pointer) (!(pointer) || IS_ERR(pointer))
#define PTR_ERR_OR_ZERO(pointer) (IS_ERR(pointer) ? PTR_ERR(pointer) : 0)

#define BITS_PER_BYTE 8
#define BITS_PER_LONG 64
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define GENMASK(high, low) ((~0UL >> (63 - (high))) & (~0UL << (low)))
#define GENMASK_ULL GENMASK
#define FIELD_PREP(mask, value) (((u64)(value) << __ffs(mask)) & (mask))
#define FIELD_GET(mask, word) (((word) & (mask)) >> __ffs(mask))
#define __ffs(word) ((unsigned long)__builtin_ctzl(word))
#define __fls(word) (63UL - __builtin_clzl(word))
#define sign_extend64(value, bit) ((s64)((value) << (63 - (bit))) >> (63 - (bit)))

#define DECLARE_BITMAP(name, bits) unsigned long name[DIV_ROUND_UP(bits, 64)]
#define bitmap_zero(map, bits) memset(map, 0, DIV_ROUND_UP(bits, 64) * sizeof(long))
#define __set_bit(bit, map) ((void)__assign_bit(bit, map, true))
#define assign_bit(bit, map, value) ((void)__assign_bit(bit, map, value))
#define __test_and_set_bit(bit, map) __assign_bit(bit, map, true)
#define __test_and_clear_bit(bit, map) __assign_bit(bit, map, false)
#define for_each_set_bit(bit, map, bits) \
  for ((bit) = 0; ((bit) = find_next_bit(map, bits, bit)) < (bits); (bit)++)

static inline bool test_bit(unsigned long bit, const unsigned long* map) {
  return map[bit / 64] >> bit % 64 & 1;
}

// Returns the bit's earlier value.
static inline bool __assign_bit(unsigned long bit, unsigned long* map, bool value) {
  const bool was = test_bit(bit, map);
  map[bit / 64] ^= (unsigned long)(was != value) << bit % 64;
  return was;
}

static inline unsigned long find_next_bit(const unsigned long* map, unsigned long bits,
                                          unsigned long bit) {
  for (; bit < bits; bit = (bit | 63) + 1) {
    if (map[bit / 64] >> bit % 64) return bit + __ffs(map[bit / 64] >> bit % 64);
  }
  return bits;
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(long) == 8);
#define cpu_to_be16 __builtin_bswap16
#define cpu_to_be32 __builtin_bswap32
#define cpu_to_be64 __builtin_bswap64
#define be16_to_cpu __builtin_bswap16
#define be32_to_cpu __builtin_bswap32
#define be64_to_cpu __builtin_bswap64
#define htons __builtin_bswap16
#define cpu_to_le32(x) ((u32)(x))
#define cpu_to_le64(x) ((u64)(x))
#define le32_to_cpu cpu_to_le32
#define le64_to_cpu cpu_to_le64

#define SHIM_UNALIGNED(p) ((struct __packed { typeof((void)0, *(p)) value; }*)(p))->value
#define get_unaligned(p) SHIM_UNALIGNED(p)
#define put_unaligned(x, p) (SHIM_UNALIGNED(p) = (x))
#define get_unaligned_le32(p) get_unaligned((u32*)(p))
#define get_unaligned_be16(p) be16_to_cpu(get_unaligned((u16*)(p)))
#define get_unaligned_be64(p) be64_to_cpu(get_unaligned((u64*)(p)))
#define put_unaligned_le32(x, p) put_unaligned(x, (u32*)(p))
#define put_unaligned_le64(x, p) put_unaligned(x, (u64*)(p))
#define put_unaligned_be16(x, p) put_unaligned(cpu_to_be16(x), (u16*)(p))
#define put_unaligned_be64(x, p) put_unaligned(cpu_to_be64(x), (u64*)(p))
