// SPDX-License-Identifier: Apache-2.0
//
// Congestion control in BPF: while a switch signals a queue, a lane halves its window once a round
// trip. Otherwise the driver's own algorithm decides. That gives up some rate for short queues.
// attach_window.c loads it.
#include <linux/ualink_congestion.h>

enum { kHalvedAt };  // in update->state

__attribute__((section("raw_tp.w/ualink_eth_set_window"))) int shun_queues(__u64* arguments) {
  struct ualink_window_update* update = (struct ualink_window_update*)arguments[0];
  if (update->queue_bytes == 0) return 0;

  update->window = update->last_window;
  // Only a frame that left after the last halving can show what that did.
  if (update->now_ns - update->rtt_ns >= update->state[kHalvedAt]) {
    update->window /= 2;
    update->state[kHalvedAt] = update->now_ns;
  }
  return 0;
}
