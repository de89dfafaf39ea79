// SPDX-License-Identifier: Apache-2.0
//
// What ualswitchd tells marks.bpf.c of one port.
#pragma once

#include <linux/types.h>

// A signal gives a queue in bands of so many bytes.
enum { kSignalBandBytes = 32 << 10, kSignalBands = 32, kSignalLocators = 64 };
enum { kDeepestQueue = kSignalBands * kSignalBandBytes };
// A byte takes a hundredth of a nanosecond on a fast port.
enum { kTicksPerNanosecond = 1 << 16 };

struct MarkedPort {
  __u64 idle_at;  // In ticks, which wrap: when the port will have sent all that it was given.
  __u64 ticks_per_byte;
  __u32 mark_above_bytes;
  __u32 mtu;
  __u32 locator;
};

static inline __u64 BytesAhead(const struct MarkedPort* port, __u64 now) {
  const __u64 bytes = (port->idle_at - now) / port->ticks_per_byte;
  // A time in the past wraps to far more than a queue can be.
  return bytes / 2 > kDeepestQueue ? 0 : bytes;
}
