// SPDX-License-Identifier: Apache-2.0
#include "daemon/gnmi/keys.h"

#include <charconv>

#include "daemon/gnmi/value.h"

namespace ualink::oc {

std::optional<VlanId> ToVlan(uint64_t number) {
  if (number < 1 || number > kMaxVlanId) return std::nullopt;
  return VlanId(static_cast<uint16_t>(number));
}

std::optional<VlanId> ParseVlan(std::string_view text) {
  return ToVlan(ParseNumber(text).value_or(0));
}

std::optional<MacAddress> ParseMac(std::string_view text) {
  if (text.size() != 17) return std::nullopt;
  uint64_t mac = 0;
  for (size_t at = 0; at < text.size(); at += 3) {
    uint8_t byte = 0;
    const char* end = text.data() + at + 2;
    if (std::from_chars(text.data() + at, end, byte, 16).ptr != end) return std::nullopt;
    if (at != 0 && text[at - 1] != ':') return std::nullopt;
    mac = mac << 8 | byte;
  }
  return MacAddress(mac);
}

std::string FormatMac(MacAddress mac) {
  const auto byte = [&](int index) { return mac.value() >> (40 - 8 * index) & 0xff; };
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", byte(0), byte(1), byte(2),
                     byte(3), byte(4), byte(5));
}

Keys VlanKeys(std::string_view instance, VlanId vlan) {
  return {std::string(instance), std::to_string(vlan.value())};
}

Keys MacKeys(std::string_view instance, const MacKey& key) {
  return {std::string(instance), FormatMac(key.mac), std::to_string(key.vlan.value())};
}

std::optional<MacKey> ParseMacKeys(const Keys& keys) {
  const std::optional<MacAddress> mac = ParseMac(keys[1]);
  const std::optional<VlanId> vlan = ParseVlan(keys[2]);
  if (!mac || !vlan) return std::nullopt;
  return MacKey{*vlan, *mac};
}

}  // namespace ualink::oc
