// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/keys.h"

#include <charconv>

#include "common/net/gnmi/value.h"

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
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "00:00:00:00:00:00";
  for (size_t digit = 0; digit < 12; ++digit) {
    text[digit + digit / 2] = kDigits[mac.value() >> (44 - 4 * digit) & 0xf];
  }
  return text;
}

Keys VlanKeys(std::string_view instance, VlanId vlan) {
  return {instance, std::to_string(vlan.value())};
}

Keys MacKeys(std::string_view instance, const MacKey& key) {
  return {instance, FormatMac(key.mac), std::to_string(key.vlan.value())};
}

std::optional<MacKey> ParseMacKeys(const Keys& keys) {
  const std::optional<MacAddress> mac = ParseMac(keys[1]);
  const std::optional<VlanId> vlan = ParseVlan(keys[2]);
  if (!mac || !vlan) return std::nullopt;
  return MacKey{*vlan, *mac};
}

}  // namespace ualink::oc
