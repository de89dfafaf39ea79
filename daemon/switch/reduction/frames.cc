// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/reduction/frames.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <linux/if_ether.h>

#include <cstring>

namespace ualink::switchd {
namespace {

constexpr size_t kAlignment = 8;
// Switches may change the ESUN header, so the CRC starts after it.
constexpr size_t kCrcStart = offsetof(ualink_engine_header, version);

uint32_t Crc(Bytes header_and_body) {
  const Bytes covered = header_and_body.subspan(kCrcStart);
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(covered.data()));
  return htole32(~crc32_iscsi(bytes, static_cast<int>(covered.size()), ~0U));
}

template <typename T>
T ReadAs(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

MacAddress ReadAddress(const unsigned char (&address)[ETH_ALEN]) {
  uint64_t value = 0;
  std::memcpy(&value, address, ETH_ALEN);
  return MacAddress(be64toh(value) >> 16);
}

void Append(Bytes bytes, std::vector<std::byte>& wire) {
  wire.insert(wire.end(), bytes.begin(), bytes.end());
}

}  // namespace

std::optional<Frame> ParseFrame(Bytes wire) {
  constexpr size_t kHeader = sizeof(ualink_engine_header);
  if (wire.size() < ETH_HLEN + kHeader) return std::nullopt;
  const auto ethernet = ReadAs<ethhdr>(wire);
  const Bytes payload = wire.subspan(ETH_HLEN);
  const auto header = ReadAs<ualink_engine_header>(payload);
  const size_t length = be16toh(header.length);
  const size_t fixed = header.type == UALINK_ENGINE_QUERY ? sizeof(ualink_engine_offer)
                                                          : sizeof(ualink_engine_chunk);
  if (ReadAddress(ethernet.h_dest) != MacAddress(UALINK_ENGINE_ADDRESS) ||
      be16toh(ethernet.h_proto) != ETH_P_802_EX1 || header.version != UALINK_ENGINE_VERSION ||
      header.type < UALINK_ENGINE_QUERY || header.type > UALINK_ENGINE_POLL || length < fixed ||
      length % kAlignment != 0 || payload.size() < kHeader + length + sizeof(uint32_t) ||
      Crc(payload.first(kHeader + length)) != ReadAs<uint32_t>(payload.subspan(kHeader + length))) {
    return std::nullopt;
  }
  return Frame{.type = static_cast<ualink_engine_type>(header.type),
               .member = {ReadAddress(ethernet.h_source), AcceleratorId(be16toh(header.source)),
                          VpodId(be32toh(header.vpod))},
               .body = payload.subspan(kHeader, fixed),
               .data = payload.subspan(kHeader + fixed, length - fixed)};
}

void WriteFrame(const Frame& frame, VlanId vlan, std::vector<std::byte>& wire) {
  wire.clear();
  for (const uint64_t address : {frame.member.address.value(), uint64_t{UALINK_ENGINE_ADDRESS}}) {
    Append(BytesOf(htobe64(address << 16)).first(ETH_ALEN), wire);
  }
  for (const uint16_t word : {uint16_t{ETH_P_8021Q}, vlan.value(), uint16_t{ETH_P_802_EX1}}) {
    Append(BytesOf(htobe16(word)), wire);
  }
  const size_t start = wire.size();
  const size_t padding = -frame.data.size() % kAlignment;
  const size_t length = frame.body.size() + frame.data.size() + padding;
  Append(BytesOf(ualink_engine_header{.version = UALINK_ENGINE_VERSION,
                                      .type = static_cast<uint8_t>(frame.type),
                                      .length = htobe16(static_cast<uint16_t>(length)),
                                      .source = htobe16(UALINK_ENGINE_ID),
                                      .destination = htobe16(frame.member.id.value()),
                                      .vpod = htobe32(frame.member.vpod.value())}),
         wire);
  Append(frame.body, wire);
  Append(frame.data, wire);
  wire.resize(wire.size() + padding);
  Append(BytesOf(Crc(Bytes(wire).subspan(start))), wire);
}

}  // namespace ualink::switchd
