/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Congestion control in BPF. After each ACK, ualink_eth.ko passes a struct ualink_window_update
 * to the writable raw tracepoint ualink_eth_set_window. See Documentation/reference/congestion.md.
 */
#ifndef _UAPI_LINUX_UALINK_CONGESTION_H
#define _UAPI_LINUX_UALINK_CONGESTION_H

#include <linux/types.h>

/* The driver keeps a window between these. Any window lets one frame fly, whatever its size. */
#define UALINK_MIN_SEND_WINDOW		1024
#define UALINK_MAX_SEND_WINDOW		8912896

#define UALINK_WINDOW_STATE_WORDS	2

/**
 * struct ualink_window_update - what one ACK tells of one lane. It may grow at its end.
 * @window: in: what the driver's algorithm wants next; out: the bytes that may be in flight
 * @last_window: the window until now, less what losses have taken off it
 * @state: in and out: the program's own, for this lane. Zero after the lane was idle.
 * @now_ns: the monotonic clock
 * @rtt_ns: this ACK's round trip
 * @base_rtt_ns: the shortest round trip to this peer
 * @acked_bytes: of the frames that this ACK finished
 * @lost_bytes: of the frames judged lost since the last update
 * @queue_bytes: the deeper of the queues that a switch signalled on the two ways, or zero
 * @vpod: the lane's vPod
 * @source: this accelerator's ID
 * @destination: the peer's
 * @lane: from 0 to 7
 * @locator: the switch's name for the port of that queue
 * @marked: 1 if ECN marked a request or the ACK
 * @limited: 1 if at least half of the window was in use
 *
 * The driver reads back only @window and @state.
 */
struct ualink_window_update {
	__u32 window;
	__u32 last_window;
	__u64 state[UALINK_WINDOW_STATE_WORDS];
	__u64 now_ns;
	__u32 rtt_ns;
	__u32 base_rtt_ns;
	__u32 acked_bytes;
	__u32 lost_bytes;
	__u32 queue_bytes;
	__u32 vpod;
	__u16 source;
	__u16 destination;
	__u8 lane;
	__u8 locator;
	__u8 marked;
	__u8 limited;
};

#endif /* _UAPI_LINUX_UALINK_CONGESTION_H */
