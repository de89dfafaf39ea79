// SPDX-License-Identifier: Apache-2.0
#include "tests/datapath/udp.h"

#include <linux/if_ether.h>

#include <algorithm>

namespace ualink {
namespace {

constexpr size_t kEtherType = 12;
constexpr size_t kEsun = 14;
constexpr uint64_t kFlowMask = 0x3fff;
// A frame asks for a signal in its ESUN header, or in UDP in its source ID.
constexpr uint8_t kEsunWantsSignal = 0x04, kIdWantsSignal = 0x80;

void AppendRange(Frame& to, const Frame& from, size_t begin, size_t end) {
  to.bytes.insert(to.bytes.end(), from.bytes.data() + begin, from.bytes.data() + end);
}

// Takes the VLAN tags out of a frame, and returns them.
std::vector<uint8_t> TakeTags(Frame& frame) {
  size_t end = kEtherType;
  while (frame.Get(end, 2) == ETH_P_8021Q || frame.Get(end, 2) == ETH_P_8021AD) end += 4;
  std::vector<uint8_t> tags(frame.bytes.data() + kEtherType, frame.bytes.data() + end);
  frame.bytes.erase(frame.bytes.begin() + kEtherType,
                    frame.bytes.begin() + static_cast<ptrdiff_t>(end));
  return tags;
}

Frame WithTags(Frame frame, const std::vector<uint8_t>& tags) {
  frame.bytes.insert(frame.bytes.begin() + kEtherType, tags.begin(), tags.end());
  return frame;
}

uint64_t IpAddressOf(const Frame& frame, size_t mac) {
  return (10 << 24) + frame.Get(mac + 2, 2) % 16384 * 1024 + frame.Get(mac + 4, 2) % 1024;
}

// Of the frame whose version is at `at`.
size_t PayloadLength(const Frame& packet, size_t at) {
  const size_t start = at - Frame::kVersion;
  const bool encrypted = packet.Get(start + Frame::kFlags, 1) & Frame::kEncrypted;
  return Frame::kBody - Frame::kVersion + packet.Get(start + Frame::kLength, 2) +
         (encrypted ? 16 : 4);
}

}  // namespace

void SealIpHeader(Frame& packet) {
  packet.Put(Udp::kIpChecksum, 2, 0);
  uint64_t sum = 0;
  for (size_t at = Udp::kIp; at < Udp::kSourcePort; at += 2) sum += packet.Get(at, 2);
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  packet.Put(Udp::kIpChecksum, 2, ~sum);
}

Frame ToWire(const Frame& frame, ualink_encapsulation encapsulation) {
  if (encapsulation == UALINK_ENCAPSULATION_RAW) return frame;
  Frame raw = frame, packet;
  const std::vector<uint8_t> tags = TakeTags(raw);
  const size_t payload = raw.bytes.size() - Frame::kVersion;
  const uint64_t class_and_ecn = raw.Get(kEsun, 1);
  AppendRange(packet, raw, 0, kEtherType);
  packet.Append(2, ETH_P_IP);
  packet.Append(1, 0x45);
  packet.Append(1, (class_and_ecn >> 2 & 7) << 5 | (class_and_ecn & 3));
  packet.Append(2, 28 + payload);
  packet.Append(8, 0x0000'4000'01'11'0000);  // no fragments, TTL 1, UDP
  packet.Append(4, IpAddressOf(raw, 6));
  packet.Append(4, IpAddressOf(raw, 0));
  packet.Append(2, 49152 + (raw.Get(kEsun + 1, 2) & kFlowMask));
  packet.Append(2, 1021);
  packet.Append(2, 8 + payload);
  packet.Append(2, 0);
  if (raw.bytes[kEsun + 3] & kEsunWantsSignal && raw.bytes.size() > Frame::kSource) {
    raw.bytes[Frame::kSource] |= kIdWantsSignal;
  }
  AppendRange(packet, raw, Frame::kVersion, raw.bytes.size());
  SealIpHeader(packet);
  return WithTags(packet, tags);
}

std::vector<Frame> FromWire(const Frame& packet) {
  Frame udp = packet;
  const std::vector<uint8_t> tags = TakeTags(udp);
  if (udp.Get(kEtherType, 2) != ETH_P_IP) return {packet};

  std::vector<Frame> frames;
  const uint64_t tos = udp.Get(Udp::kTos, 1);
  const size_t size = udp.bytes.size();
  for (size_t at = Udp::kPayload; at + Frame::kBody - Frame::kVersion <= size;) {
    const size_t end = std::min(at + PayloadLength(udp, at), size);
    Frame raw;
    AppendRange(raw, udp, 0, kEtherType);
    raw.Append(2, ETH_P_802_EX1);
    raw.Append(1, 0x20 | tos >> 5 << 2 | (tos & 3));
    raw.Append(2, udp.Get(Udp::kSourcePort, 2) & kFlowMask);
    raw.Append(1, 0xf0);
    AppendRange(raw, udp, at, end);
    if (raw.bytes[Frame::kSource] & kIdWantsSignal) {
      raw.bytes[Frame::kSource] ^= kIdWantsSignal;
      raw.bytes[kEsun + 3] |= kEsunWantsSignal;
    }
    frames.push_back(WithTags(raw, tags));
    at = end;
  }
  return frames;
}

}  // namespace ualink
