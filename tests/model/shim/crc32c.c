// SPDX-License-Identifier: Apache-2.0
// CRC-32C by the kernel's method, so that it costs about the same: the CPU's instruction, on
// three streams at once to hide its latency.
#include "tests/model/shim/kernel.h"

#ifdef __x86_64__
#define CRC_TARGET __attribute__((target("sse4.2")))
#define CRC_WORD __builtin_ia32_crc32di
#define CRC_BYTE __builtin_ia32_crc32qi
#else
#include <arm_acle.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_WORD __crc32cd
#define CRC_BYTE __crc32cb
#endif

enum { kLongStream = 1368, kShortStream = 152 };

// What each byte of a CRC becomes after a stream's length of zeros.
struct shift {
  u32 of[4][256];
};
static struct shift long_shift, short_shift;

CRC_TARGET static void fill(struct shift* shift, size_t stream) {
  for (u32 entry = 0; entry < 4 * 256; ++entry) {
    u32 crc = entry % 256 << entry / 256 * 8;
    for (size_t at = 0; at < stream; at += 8) crc = CRC_WORD(crc, 0);
    shift->of[entry / 256][entry % 256] = crc;
  }
}

__attribute__((constructor)) static void fill_shifts(void) {
  fill(&long_shift, kLongStream);
  fill(&short_shift, kShortStream);
}

static u32 shifted(const struct shift* shift, u32 crc) {
  return shift->of[0][crc & 255] ^ shift->of[1][crc >> 8 & 255] ^ shift->of[2][crc >> 16 & 255] ^
         shift->of[3][crc >> 24];
}

CRC_TARGET static inline u32 three_streams(u32 crc, const u8* data, size_t stream,
                                           const struct shift* shift) {
  u64 first = crc, second = 0, third = 0;
  for (const u8* end = data + stream; data < end; data += 8) {
    first = CRC_WORD(first, get_unaligned((u64*)data));
    second = CRC_WORD(second, get_unaligned((u64*)(data + stream)));
    third = CRC_WORD(third, get_unaligned((u64*)(data + 2 * stream)));
  }
  return shifted(shift, shifted(shift, first) ^ second) ^ third;
}

CRC_TARGET u32 crc32c(u32 crc, const void* data, size_t length) {
  const u8 *at = data, *end = at + length;
  for (; end - at >= 3 * kLongStream; at += 3 * kLongStream) {
    crc = three_streams(crc, at, kLongStream, &long_shift);
  }
  for (; end - at >= 3 * kShortStream; at += 3 * kShortStream) {
    crc = three_streams(crc, at, kShortStream, &short_shift);
  }
  for (; end - at >= 8; at += 8) crc = CRC_WORD(crc, get_unaligned((u64*)at));
  for (; at < end; ++at) crc = CRC_BYTE(crc, *at);
  return crc;
}
