// SPDX-License-Identifier: Apache-2.0
//
// Runs on each frame that the bridge gives to a port, and tells our frames of the port's queue: by
// ECN, and by a signal. Documentation/reference/congestion.md has the bits. It drops nothing.
//
// Linux shows a BPF program neither a qdisc's queue nor a NIC's rings. So this works the queue out
// from the bytes that go in, and the rate at which the port sends. marks.cc corrects it.
#include <asm/byteorder.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>

#include "daemon/switch/marks_port.h"

// GCC 12 cannot call the helpers in the form that libbpf's headers give them.
#define HELPER(name) __attribute__((kernel_helper(BPF_FUNC_##name)))
HELPER(map_lookup_elem) void* bpf_map_lookup_elem(void* map, const void* key);
HELPER(ktime_get_ns) __u64 bpf_ktime_get_ns(void);
HELPER(skb_load_bytes) long bpf_skb_load_bytes(void* skb, __u32 at, void* to, __u32 length);
HELPER(skb_store_bytes)
long bpf_skb_store_bytes(void* skb, __u32 at, const void* from, __u32 length, __u64 flags);
HELPER(skb_change_head) long bpf_skb_change_head(void* skb, __u32 length, __u64 flags);
HELPER(l3_csum_replace)
long bpf_l3_csum_replace(void* skb, __u32 at, __u64 was, __u64 is, __u64 size);
HELPER(l4_csum_replace)
long bpf_l4_csum_replace(void* skb, __u32 at, __u64 was, __u64 is, __u64 size);

enum {
  kFramingBytes = 24,  // Ethernet's checksum, preamble and gap

  kEtherType = 12,
  kEcnBits = 3,

  // A raw frame.
  kEsunEcn = 14,
  kEsunUser = 17,
  kEsunWantsSignal = 0x04,
  kTagBytes = 4,
  kTagProtocol = 0x88b6,
  kTagTypeQueue = 3,

  // In UDP.
  kIp = 14,
  kIpv4WithoutOptions = 0x45,
  kIpTos = 15,
  kIpFragment = 20,
  kIpProtocol = 23,
  kIpChecksum = 24,
  kProtocolUdp = 17,
  kUdpPort = 36,
  kOurPort = 1021,
  kUdpChecksum = 40,
  kIds = 48,  // the source's, and the destination's
  kIdWantsSignal = 0x8000,
  kIdBits = 10,
  kIdMask = (1 << kIdBits) - 1,

  kHeaderBytes = 52,
};

// A copy of a frame's first bytes. Every frame of ours has so many. Without CAP_PERFMON, the
// verifier of Linux 6.1 refuses a second small write to an aligned word whose start was written.
union __attribute__((aligned(8))) Headers {
  __u8 bytes[kHeaderBytes];
  __u16 halves[kHeaderBytes / 2];
  __u32 words[kHeaderBytes / 4];
};

// By interface index. libbpf reads each number from the length of the array that is pointed to.
__attribute__((section(".maps"))) struct {
  int (*type)[BPF_MAP_TYPE_HASH];
  int (*max_entries)[1024];  // a bridge's most ports
  int (*key_size)[sizeof(__u32)];
  int (*value_size)[sizeof(struct MarkedPort)];
} ports;

static __always_inline __u32 Read16(const union Headers* headers, int offset) {
  return headers->bytes[offset] << 8 | headers->bytes[offset + 1];
}

// Returns the bytes that wait ahead of the frame.
static __always_inline __u64 Enqueue(struct MarkedPort* port, const struct __sk_buff* skb) {
  const __u64 now = bpf_ktime_get_ns() * kTicksPerNanosecond;
  const __u64 frames = skb->gso_segs ? skb->gso_segs : 1;
  const __u64 cost = (skb->wire_len + frames * kFramingBytes) * port->ticks_per_byte;
  const __u64 ahead = BytesAhead(port, now);
  if (ahead == 0) {
    port->idle_at = now + cost;
    return 0;
  }
  // Beyond this the real queue probably drops, and what it drops takes no time.
  if (ahead >= kDeepestQueue) return kDeepestQueue - 1;
  __sync_fetch_and_add(&port->idle_at, cost);
  return ahead;
}

static __always_inline void MarkRaw(struct __sk_buff* skb, union Headers* headers) {
  if (!(headers->bytes[kEsunEcn] & kEcnBits)) return;
  headers->bytes[kEsunEcn] |= kEcnBits;
  bpf_skb_store_bytes(skb, kEsunEcn, &headers->bytes[kEsunEcn], 1, 0);
}

static __always_inline void SignalRaw(struct __sk_buff* skb, union Headers* headers,
                                      const struct MarkedPort* port, __u32 band) {
  const __u32 signal = kTagTypeQueue << 13 | band << 7 | port->locator << 1;
  if (!(headers->bytes[kEsunUser] & kEsunWantsSignal)) return;
  if (skb->len + kTagBytes > ETH_HLEN + port->mtu || bpf_skb_change_head(skb, kTagBytes, 0)) return;

  // The addresses move to the front, and the tag fills the gap before the EtherType.
  headers->bytes[kEtherType] = kTagProtocol >> 8;
  headers->bytes[kEtherType + 1] = kTagProtocol & 0xff;
  headers->bytes[kEtherType + 2] = signal >> 8;
  headers->bytes[kEtherType + 3] = signal;
  bpf_skb_store_bytes(skb, 0, headers, kEtherType + kTagBytes, 0);
}

static __always_inline int IsOurUdp(const union Headers* headers) {
  return Read16(headers, kEtherType) == ETH_P_IP && headers->bytes[kIp] == kIpv4WithoutOptions &&
         (Read16(headers, kIpFragment) & 0x3fff) == 0 &&
         headers->bytes[kIpProtocol] == kProtocolUdp && Read16(headers, kUdpPort) == kOurPort;
}

static __always_inline void MarkUdp(struct __sk_buff* skb, union Headers* headers) {
  const __u16 before = headers->halves[kIpTos / 2];
  if (!(headers->bytes[kIpTos] & kEcnBits)) return;
  headers->bytes[kIpTos] |= kEcnBits;
  if (bpf_skb_store_bytes(skb, kIpTos, &headers->bytes[kIpTos], 1, 0)) return;
  bpf_l3_csum_replace(skb, kIpChecksum, before, headers->halves[kIpTos / 2], sizeof(before));
}

// Of a packet that the device has yet to split, only the first frame gets the signal.
static __always_inline void SignalUdp(struct __sk_buff* skb, union Headers* headers,
                                      const struct MarkedPort* port, __u32 band) {
  if (!(Read16(headers, kIds) & kIdWantsSignal)) return;
  const __u32 source = kIdWantsSignal | band << kIdBits | (Read16(headers, kIds) & kIdMask);
  const __u32 destination = port->locator << kIdBits | (Read16(headers, kIds + 2) & kIdMask);
  __u32* ids = &headers->words[kIds / 4];
  const __u32 before = *ids;
  *ids = __constant_cpu_to_be32(source << 16 | destination);
  if (bpf_skb_store_bytes(skb, kIds, ids, sizeof(*ids), 0)) return;
  bpf_l4_csum_replace(skb, kUdpChecksum, before, *ids, sizeof(*ids) | BPF_F_MARK_MANGLED_0);
}

__attribute__((section("tc"))) int ualink_marks(struct __sk_buff* skb) {
  const __u32 index = skb->ifindex;
  struct MarkedPort* port = bpf_map_lookup_elem(&ports, &index);
  if (!port) return TC_ACT_UNSPEC;

  const __u64 queue = Enqueue(port, skb);
  const __u32 band = queue / kSignalBandBytes;
  union Headers headers;
  if (band == 0 || bpf_skb_load_bytes(skb, 0, &headers, kHeaderBytes)) return TC_ACT_UNSPEC;
  // Every accelerator's address starts so.
  if (Read16(&headers, 0) != 0x0255) return TC_ACT_UNSPEC;

  if (Read16(&headers, kEtherType) == ETH_P_802_EX1) {
    if (queue > port->mark_above_bytes) MarkRaw(skb, &headers);
    SignalRaw(skb, &headers, port, band);
  } else if (IsOurUdp(&headers)) {
    if (queue > port->mark_above_bytes) MarkUdp(skb, &headers);
    SignalUdp(skb, &headers, port, band);
  }
  return TC_ACT_UNSPEC;
}
